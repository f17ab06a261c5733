"""Edits that keep a change and make it safe for the threads that are under way."""
