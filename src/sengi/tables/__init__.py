"""Models of tables: `Regressor` and `Classifier`."""
