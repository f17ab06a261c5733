"""An abstract interpreter for the Python that builds graphs. It knows nothing of LangGraph."""
