"""From Python functions that emit instructions to machine code, cached on disk."""
