"""What runs in the sandbox, under the project's Python.

That may be Python 3.10 with langgraph 0.4, and it has nothing of lgcompat installed. So these
modules import only one another, the standard library, LangGraph and langchain-core.
"""
