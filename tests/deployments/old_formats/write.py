r"""Leaves the project's threads in a database, with whichever LangGraph is installed.

To make a pair of dumps again, install its row of the table in a new environment, with
`langchain-core<0.4` and `psycopg[binary]`, and give it a new file and an empty database:

    python write.py new.db && sqlite3 new.db .dump > 0.2.sqlite.sql
    python write.py $URL && pg_dump --inserts --no-owner $URL |
        grep -E -v '^(--|\\|SET |$)' > 0.2.postgres.sql

| Dump | langgraph | -checkpoint | -checkpoint-sqlite | -checkpoint-postgres |
|------|-----------|-------------|--------------------|----------------------|
| 0.2  | 0.2.60    | 2.0.9       | 2.0.1              | 2.0.9                |
| 0.3  | 0.3.21    | 2.0.23      | 2.0.6              | 2.0.19               |
| 0.4  | 0.4.8     | 2.0.26      | 2.0.10             | 2.0.21               |
"""

import runpy
import sys
from pathlib import Path

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

THREADS = {
    "first-node": [{"route": "intake"}],
    "after-router": [{"route": "escalate"}],
    "answered-once": [{"route": "draft", "coupon": "SPRING"}, Command(resume="40")],
    "sent": [{"route": "items"}],
    "half-joined": [{"route": "checks"}],
    "in-subgraph": [{"route": "legal"}],
    "at-breakpoint": [{"route": "prepare"}],
    "finished": [{"route": "close", "coupon": "SPRING"}],
}


def write(database, serde=None):
    kind = PostgresSaver if database.startswith("postgresql://") else SqliteSaver
    with kind.from_conn_string(database) as saver:
        saver.serde = serde or saver.serde
        saver.setup()
        write_to(saver)


def write_to(saver):
    builder = runpy.run_path(str(Path(__file__).parent / "project/graph.py"))["builder"]
    graph = builder.compile(checkpointer=saver)
    for thread, steps in THREADS.items():
        for step in steps:
            config = {"configurable": {"thread_id": thread}}
            graph.invoke(step, config, interrupt_before=["ship"])


if __name__ == "__main__":
    write(sys.argv[1])
