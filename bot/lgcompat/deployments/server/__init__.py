"""The Agent Server, through langgraph-sdk."""
