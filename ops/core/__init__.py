"""The op table, and the checks and the types that every op goes through."""
