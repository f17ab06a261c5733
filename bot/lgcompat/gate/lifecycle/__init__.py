"""The lifecycle, with what only history, deployments and traces can tell about it."""
