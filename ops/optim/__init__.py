"""The update rules of optimizers, with clipping and loss scaling."""
