"""What moves the parameters: each `Trainer`, and the optimiser that it sets to work."""
