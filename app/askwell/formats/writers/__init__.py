"""Rows to the bytes of a file, a piece at a time."""
