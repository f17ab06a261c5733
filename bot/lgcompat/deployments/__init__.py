"""A read-only stream of threads: from the Agent Server, PostgreSQL, SQLite or MongoDB."""
