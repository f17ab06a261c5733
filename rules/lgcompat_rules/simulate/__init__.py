"""What a saved thread will do next under one version of the code, worked out without running it."""
