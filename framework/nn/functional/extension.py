"""Extension."""
