"""What `sengi fit` does with a table, apart from its options and its wording."""
