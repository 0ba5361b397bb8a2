"""The programs of PaddlePaddle 2, in `.pdmodel` files. Their ops assign to named variables.

`messages` parses a file, and `program` resolves its names. `flow` finds its branches and what each
block hands on. `reader` records the result, with each op that `paddle_ops` declares run by `calls`.
"""
