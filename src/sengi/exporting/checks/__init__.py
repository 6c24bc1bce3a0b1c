"""Running an exported program, and comparing it with Python."""
