"""Transforms of pure functions. Each records a function, and runs another graph in its place.

`closures` records, `linear` differentiates, `batching` maps over an axis by the rules in `rules`,
and `loops` makes a `scan`. They run their graphs in the current mode, which is why they nest.
"""

from . import rules  # noqa: F401 (it adds the rules)
