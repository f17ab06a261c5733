"""A revision's files: from a directory, from local git or from the GitHub API."""
