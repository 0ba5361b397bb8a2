"""Names that have no source of their own: second homes, and placeholders that only raise."""
