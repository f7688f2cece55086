"""The reader's steps: bytes to a grid of text cells, the grid to a table, and each column to its type."""
