"""Exports to C99."""
