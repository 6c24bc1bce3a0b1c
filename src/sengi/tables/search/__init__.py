"""Holding rows out, and searching on them for an ensemble."""
