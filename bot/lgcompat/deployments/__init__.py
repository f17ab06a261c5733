"""A read-only stream of threads: from the Agent Server, PostgreSQL or SQLite."""
