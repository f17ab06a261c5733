"""For each boundary, releases on both sides of it. Run this module to record them again:

    python -m tests.releases.scenarios [NAME...]

It installs the real releases, leaves threads under them and resumes those. `rows/` then has each
database, and `outcomes.json` the threads that each move harmed.
"""

import gzip
import json
import sys
from pathlib import Path
from typing import NamedTuple

from tests.releases.lab import Lab, harmed

ROWS = Path(__file__).with_name("rows")
OUTCOMES = Path(__file__).with_name("outcomes.json")
_SHORT = {"graph": "langgraph", "core": "langchain-core", "checkpoint": "langgraph-checkpoint"}


class Scenario(NamedTuple):
    store: str
    base: str  # such as "graph=1.0.0 sqlite=3.0.0"
    head: str  # what differs from base
    threads: str
    near: str = ""  # a move that only just misses, where no thread does
    earlier: str = ""  # what wrote the rows, if not base
    setup: bool = False  # the code calls `setup()`


def pins(*texts):
    pairs = (pin.split("=") for text in texts for pin in text.split())
    return {_SHORT.get(name, f"langgraph-checkpoint-{name}"): version for name, version in pairs}


_OLD = "core=0.3.86 checkpoint=2.0.23 sqlite=2.0.6"
_FORMAT_3 = "core=0.3.86 graph=0.4.10 checkpoint=2.1.2"
_FORMAT_4 = "core=0.3.86 graph=0.6.6 checkpoint=2.1.2"
_NEW = "core=1.9.7 checkpoint=4.4.2"
_JSON = "core=0.3.86 graph=0.2.19 checkpoint=1.0.9 sqlite=1.0.3"
_BEFORE_PATHS = "core=0.3.86 graph=0.2.62 checkpoint=2.0.10"
_HOLDERS = "chatting holds-model holds-time holds-prompt"

SCENARIOS = {
    "task-ids": Scenario(
        "sqlite",
        f"{_OLD} graph=0.3.18",
        "graph=0.3.19",
        "asked sent answered-once half-joined after-task in-subgraph",
    ),
    "edge-task-ids": Scenario(
        "sqlite",
        f"{_OLD} graph=0.3.21",
        "graph=0.3.24",
        "answered-once asked-past-edge answered-past-edge answered-at-start in-subgraph",
    ),
    "old-triggers": Scenario(
        "sqlite", f"{_OLD} graph=0.3.21", "graph=0.3.22", "asked sent at-breakpoint in-subgraph"
    ),
    "new-triggers": Scenario(
        "sqlite", f"{_OLD} graph=0.3.24", "graph=0.3.21", "asked sent at-breakpoint chatting"
    ),
    "sends-in-channel": Scenario(
        "sqlite", f"{_FORMAT_4} sqlite=2.0.11", "graph=0.4.10", "sent asked answered-once"
    ),
    "bare-resume": Scenario(
        "sqlite",
        f"{_FORMAT_4} graph=0.6.7 sqlite=2.0.11",
        "graph=0.6.8",
        "two-open sent one-of-two-left two-open-one-begun",
    ),
    "resume-from-checkpoint": Scenario(
        "sqlite",
        "core=1.9.7 graph=1.0.10 checkpoint=4.0.1 sqlite=3.0.3",
        "graph=1.1.0",
        "in-subgraph-by-checkpoint asked",
        near="graph=1.1.9",
    ),
    "delta-channels": Scenario(
        "sqlite", f"{_NEW} graph=1.2.0 sqlite=3.1.0", "graph=1.1.10", "one-writer asked"
    ),
    "own-thread-id": Scenario(
        "sqlite",
        f"{_NEW} graph=1.2.2 sqlite=3.1.0",
        "graph=1.2.4",
        "keeps-books in-subgraph finished",
        near="graph=1.2.6",
    ),
    "typed-overwrite": Scenario(
        "sqlite", f"{_NEW} graph=1.2.7 sqlite=3.1.0", "graph=1.2.6", "overwriting half-joined"
    ),
    "bare-resume-after-answer": Scenario(
        "sqlite",
        f"{_NEW} graph=1.2.12 sqlite=3.1.0",
        "graph=1.2.13",
        "two-open-one-begun two-open-by-id one-of-two-left answered-once",
    ),
    "second-question-id": Scenario(
        "sqlite",
        f"{_NEW} graph=1.2.20 sqlite=3.1.2",
        "graph=1.2.19",
        "answered-by-id asked one-of-two-left",
    ),
    "json-objects": Scenario(
        "sqlite",
        "core=1.9.7 graph=1.0.1 checkpoint=2.1.2 sqlite=2.0.11",
        "checkpoint=3.0.1 sqlite=3.0.0",
        _HOLDERS,
        earlier=_JSON,
    ),
    "json-times": Scenario(
        "sqlite",
        "core=1.9.7 graph=1.1.10 checkpoint=4.1.0 sqlite=3.0.3",
        "checkpoint=4.1.1",
        _HOLDERS,
        earlier=_JSON,
    ),
    "json-langchain-objects": Scenario(
        "sqlite",
        "core=1.9.7 graph=1.2.20 checkpoint=4.4.0 sqlite=3.1.2",
        "checkpoint=4.4.1",
        _HOLDERS,
        earlier=_JSON,
    ),
    "task-path": Scenario(
        "postgres",
        f"{_BEFORE_PATHS} postgres=2.0.10",
        "postgres=2.0.13",
        "chatting finished",
        near="postgres=2.0.11",
    ),
    "repeated-migration": Scenario(
        "postgres",
        f"{_BEFORE_PATHS} postgres=2.0.12",
        "postgres=2.0.13",
        "chatting asked",
        near="postgres=2.0.11",
        setup=True,
    ),
    "postgres-old-sends": Scenario(
        "postgres", f"{_FORMAT_3} postgres=2.0.21", "postgres=2.0.25", "sent asked chatting"
    ),
    "postgres-old-metadata": Scenario(
        "postgres", f"{_FORMAT_3} postgres=2.0.21", "postgres=2.0.24", "chatting asked"
    ),
    "no-inline-values": Scenario(
        "postgres",
        f"{_FORMAT_4} postgres=2.0.21",
        "postgres=2.0.23",
        "chatting asked",
        near="postgres=2.0.24",
    ),
    "inline-values": Scenario(
        "postgres",
        f"{_FORMAT_4} postgres=2.0.24",
        "postgres=2.0.22",
        "asked holds-number chatting",
    ),
    "postgres-delta-order": Scenario(
        "postgres",
        f"{_NEW} graph=1.2.20 postgres=3.1.2",
        "postgres=3.1.3",
        "six-writers one-writer",
    ),
    "sqlite-without-dumps": Scenario(
        "sqlite",
        "core=1.9.7 graph=1.0.1 checkpoint=2.1.2 sqlite=2.0.10",
        "checkpoint=3.0.1",
        "chatting asked",
        near="checkpoint=3.0.1 sqlite=3.0.0",
    ),
    "sqlite-old-metadata": Scenario(
        "sqlite",
        f"{_FORMAT_3} sqlite=2.0.11",
        "checkpoint=3.0.1 sqlite=3.0.0",
        "chatting asked",
    ),
    "sqlite-delta-order": Scenario(
        "sqlite", f"{_NEW} graph=1.2.20 sqlite=3.1.2", "sqlite=3.1.1", "six-writers one-writer"
    ),
    "mongodb-plain-metadata": Scenario(
        "mongodb",
        "core=1.9.7 graph=1.0.1 checkpoint=2.1.2 mongodb=0.2.0",
        "checkpoint=3.0.1 mongodb=0.2.2",
        "chatting asked",
        near="mongodb=0.2.1",
    ),
    "mongodb-typed-metadata": Scenario(
        "mongodb",
        "core=1.9.7 graph=1.0.1 checkpoint=3.0.1 mongodb=0.3.0",
        "checkpoint=2.1.2 mongodb=0.2.1",
        "chatting asked",
        near="mongodb=0.2.2",
    ),
}


def record(lab, name):
    scenario = SCENARIOS[name]

    def install(*texts):
        lab.install(*(f"{package}=={version}" for package, version in pins(*texts).items()))

    def resumed(moved):
        install(scenario.base, moved)
        return lab.resume(scenario.store, dump, seeded, scenario.setup)

    install(scenario.earlier or scenario.base)
    dump, seeded = lab.seed(scenario.store, scenario.threads.split())
    before = resumed("")
    unable = [id for id in scenario.threads.split() if "ids" not in before.get(id, ())]
    assert not unable, f"base cannot resume {unable}: {before}"
    (ROWS / f"{name}.gz").write_bytes(gzip.compress(dump.encode(), mtime=0))
    return {
        moved: harmed(before, resumed(moved)) for moved in (scenario.head, scenario.near) if moved
    }


if __name__ == "__main__":
    with Lab() as lab:
        for name in sys.argv[1:] or SCENARIOS:
            outcomes = json.loads(OUTCOMES.read_text()) | {name: record(lab, name)}
            lines = (
                f"  {json.dumps(n)}: {json.dumps(outcomes[n])}" for n in SCENARIOS if n in outcomes
            )
            OUTCOMES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
            print(name, outcomes[name], flush=True)
