"""Harm that needs no edit to a graph: new releases, savers, serializers and providers."""
