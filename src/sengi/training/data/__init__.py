"""From the user's arrays to scaled samples, held-out rows, blocks and runs."""
