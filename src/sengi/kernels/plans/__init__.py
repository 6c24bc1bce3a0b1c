"""Programs of routines for a network: its passes, its loss, its Jacobian and its runs in time."""
