"""Arithmetic over a table of trials. Nothing here does I/O or reads a clock."""
