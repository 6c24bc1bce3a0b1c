"""One small network that is taught by a whole ensemble, within `max_bytes`."""
