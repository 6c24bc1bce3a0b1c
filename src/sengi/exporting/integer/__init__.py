"""Exports to C with no floating point."""
