"""Reading and writing files of rows and columns. `reading` and `writing` are the ways in."""
