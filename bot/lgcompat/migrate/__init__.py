"""Moves saved threads to the new code. The only package that writes to a deployment."""
