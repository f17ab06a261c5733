"""Runs a project's own code on copies of its threads, contained by the operating system."""
