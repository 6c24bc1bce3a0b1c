"""Forecasts of series, and how well their bounds hold."""
