"""The tables of `SqliteSaver`."""
