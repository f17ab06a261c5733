"""LangGraph's builders, schemas and channels, modelled on the interpreter."""
