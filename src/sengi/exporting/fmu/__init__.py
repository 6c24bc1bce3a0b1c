"""A model as a unit for co-simulation, by version 2.0 of the Functional Mock-up Interface."""
