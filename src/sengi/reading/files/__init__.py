"""From a file in any format to a grid of cells under their names."""
