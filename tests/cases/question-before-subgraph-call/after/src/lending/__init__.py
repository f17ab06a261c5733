from .root import graph

__all__ = ["graph"]
