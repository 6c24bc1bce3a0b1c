"""Small arrays in a formula. They are unrolled as they are traced, so the formula still holds single numbers."""

from sengi.formula.arrays.traced import TracedArray, allowing_arrays, array, lookup

__all__ = ["TracedArray", "allowing_arrays", "array", "lookup"]
