"""A forecaster as a program: its own arithmetic, recorded and then written out."""
