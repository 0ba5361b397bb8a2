"""The ops that layers are made of."""
