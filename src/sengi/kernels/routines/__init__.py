"""The machine code: products, gathers, formulas, random numbers and the loops that call them."""
