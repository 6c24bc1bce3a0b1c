"""Forecasts for one series or many."""
