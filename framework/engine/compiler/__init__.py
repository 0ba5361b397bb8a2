"""From a graph to a function of arrays.

`simplify` expands composites, `regions` turns views into strides, `lower` turns ops into loops,
`fuse` groups the loops, `schedule` orders the steps, `buffers` places their results in memory, and
`emit` writes the function. `plan` runs these in turn, and `executor` runs whole Programs.
"""
