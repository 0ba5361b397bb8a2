"""PaddlePaddle's own ops, as calls of our functions.

`pir` has those of saved models. `legacy` has the older forms that OpTest files and `_C_ops` use,
and builds on `pir` wherever the two agree.
"""
