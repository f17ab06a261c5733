"""Computes a thread's new rows in the rehearsal's sandbox, under the project's Python.

These modules import only one another, `rehearse.inside`, and what LangGraph brings.
"""
