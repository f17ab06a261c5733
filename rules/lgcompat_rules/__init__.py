"""What breaks a saved LangGraph thread. Pure: no I/O, no parsing, no import of lgcompat."""
