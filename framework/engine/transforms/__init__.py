"""Makes graphs and calls from others: gradients, rematerialization and mixed precision."""
