"""From a graph to a function of arrays.

`simplify` expands composites and applies the `rewrites`, `regions` turns views into strides,
`lower` applies the `lowerings`, `fuse` groups the loops, `slots` puts groups inside templates,
`schedule` orders the steps, `buffers` places their results, and `emit` writes the function. `plan`
runs these in turn, and `families` shares a plan among sizes.
"""
