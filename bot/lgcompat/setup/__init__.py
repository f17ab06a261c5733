"""Registering the GitHub App, and testing a set-up."""
