"""How far a prediction may be off: the noise about it, its distance from the data, and whether it stops at zero."""
