"""What the tensors of both modes have in common, and the settings that both read."""
