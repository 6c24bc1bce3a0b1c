"""Which columns of a table are inputs, and how each is encoded."""
