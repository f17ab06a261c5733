"""Carries out edits with libcst. It parses a pull request's code, so only the worker imports it."""
