"""The tables of `PostgresSaver` and `ShallowPostgresSaver`."""
