"""Recorded ops: graphs, the recorders that make them, and Programs."""
