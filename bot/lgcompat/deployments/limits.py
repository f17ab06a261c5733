"""What lgcompat is willing to read from a deployment. docs/limits.md lists these."""

VALUE_BYTES = 32 * 2**20  # one stored value; in SQLite, one checkpoint
VALUE_DEPTH = 100
VALUE_ITEMS = 2_000_000
NESTING = 32  # subgraphs and `@task` calls within each other
BATCH_BYTES = 16 * 2**20  # a batch of threads ends once it has read this much
REPLY_BYTES = 64 * 2**20  # one reply of an Agent Server
EXPORT_BYTES = 256 * 2**20  # all the rows of a thread that is copied
HISTORY_STEPS = 1000

CONNECT_SECONDS = 10
REQUEST_SECONDS = 60.0  # one SQL statement or HTTP request
SCAN_SECONDS = 900.0
