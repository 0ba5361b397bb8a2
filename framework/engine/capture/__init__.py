"""Runs eager code as a compiled program, with the same effect.

During a trace, `watcher` follows the running lines and `walk` meets what they name, which gives the
`state` and its `guard`. `recorder` takes down the ops, and `tape` the gradients. `effects` has
recipes for what the function returns and changes, and `runner` puts the `segments` of its history
on the eager tape. `entry` joins these for one trace, and `cache` decides when to make another.

`rewriting` turns branches and loops into calls of `control`, and `exporting` records for a file.
"""
