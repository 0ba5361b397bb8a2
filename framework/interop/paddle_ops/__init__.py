"""PaddlePaddle's own ops, as calls of our functions.

`schema` declares them and `functions` runs them. `calls` and `binding` take their arguments as
saved models, `_C_ops` and OpTest files give them.
"""
