"""One module per rule: what it finds in a transition, and how it judges a thread."""
