"""The two modes. Each part imports only those before it: graph, compiler, eager, mode."""
