"""Flash_attention."""
