"""Runs eager code as a compiled program, with the same effect.

`state` notes the Python values that a function reads, as a guard, and `watcher` tells it which
those are. `recorder` takes down the ops, and `runner` runs them as one step of the tape. `entry`
joins these for one trace, and `cache` decides when to make another.
"""
