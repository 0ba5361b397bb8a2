"""Programs: recorded ops, and the gradients derived from them."""
