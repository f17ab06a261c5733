"""Changes that are safe to deploy, but not to roll back or to run beside older replicas."""
