"""Self-hosted checkpointers, read straight from their tables."""
