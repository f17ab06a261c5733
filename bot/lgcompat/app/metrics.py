"""Prometheus metrics. The port is open, so no label names a repository, person or deployment."""

from prometheus_client import Counter, Gauge, Histogram

DELIVERIES = Counter("lgcompat_deliveries", "Webhook deliveries, by our answer", ["status"])
JOBS = Counter("lgcompat_jobs", "Jobs that ran", ["kind", "outcome"])
JOB_SECONDS = Histogram(
    "lgcompat_job_seconds",
    "Time from a job's start to its end",
    ["kind"],
    buckets=(0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 600),
)
WAIT_SECONDS = Histogram(
    "lgcompat_queue_wait_seconds",
    "Time that a job waited for a worker",
    buckets=(0.1, 0.5, 1, 5, 15, 60, 300, 900),
)
CHECKS = Counter("lgcompat_checks", "Check runs concluded", ["conclusion"])
GITHUB = Counter("lgcompat_github_requests", "Requests to GitHub; 0 is no answer", ["status"])
SWEPT = Gauge("lgcompat_last_sweep_timestamp_seconds", "When this replica last finished a sweep")
