"""Exports to JavaScript."""
