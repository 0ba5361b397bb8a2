"""The kernel IR: scalar expressions, and the loop nests that fusion builds from them."""
