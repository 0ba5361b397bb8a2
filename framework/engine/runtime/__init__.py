"""Runs compiled graphs: in stages, in scopes, and as the blocks of branches, loops and scans."""
