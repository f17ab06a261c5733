"""The life of a node, key or graph: beta, pending, deprecated and gone."""
