"""Saved models: a `.json` program and a `.pdiparams` file of tensors, in PaddlePaddle's container.

`writer` and `reader` go between a Program and a document, whose typed values are in `attributes`.
`files` stores the pair. A document may hold our table's ops, or PaddlePaddle's, which
`paddle_ops` declares.
"""
