"""Which columns are a table's time, and their stamps as even steps."""
