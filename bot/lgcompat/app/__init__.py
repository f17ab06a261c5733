"""The GitHub App: webhooks become jobs, and jobs call the gate and publish its report."""
