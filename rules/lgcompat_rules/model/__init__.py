"""Plain data: graphs, functions, threads and findings."""
