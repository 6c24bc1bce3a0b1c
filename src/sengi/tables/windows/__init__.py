"""Estimators of windows: delay layers, pooled over time, and a linear layer."""
