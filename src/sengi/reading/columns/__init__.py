"""The one reader of columns: cells as numbers, dates or labels."""
