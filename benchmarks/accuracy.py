"""Scores lgcompat's verdict on each thread against what a real resume does to it."""

import argparse
import asyncio
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import yaml

from tests.support.agent_server import AgentServer
from tests.support.mongodb import MongoDB
from tests.support.mutants import APPLICATIONS, harmed, write_mutants
from tests.support.postgres import Postgres
from tests.support.random_cases import write_case
from tests.support.scoring import CASES, ORACLE, observe, report_on, scores

KINDS = ("caught", "spared", "quiet", "named")
SERVERS = {"postgres": Postgres, "mongodb": MongoDB}
FIRST_SEED = 1000  # the tests use the lowest ones

Threads = list[dict[str, Any]]


@contextmanager
def served(case: Path, graph: str, threads: Threads) -> Iterator[tuple[str, Threads]]:
    # An outage cannot be staged for one thread of a running server.
    threads = [thread for thread in threads if "env" not in thread]
    with AgentServer(case / "before") as server:
        ids = [server.drive(thread.get("graph", graph), thread["drive"]) for thread in threads]
        yield server.url, [thread | {"id": id} for thread, id in zip(threads, ids, strict=True)]


async def score(cases: list[Path], store: str, scratch: Path) -> None:
    fates = observe(scratch, *cases)
    held, total = Counter[str](), Counter[str]()
    with ExitStack() as shared:
        server = shared.enter_context(SERVERS[store]()) if store in SERVERS else None
        for case in cases:
            spec = yaml.safe_load((case / "case.yaml").read_text())
            url, threads = f"sqlite:///{scratch / case.name}.db", fates[case.name]
            with ExitStack() as own:
                if server:
                    url = server.database()
                    subprocess.run([sys.executable, ORACLE, "seed", case, url], check=True)
                elif store == "server":
                    url, threads = own.enter_context(served(case, spec["graph"], threads))
                report = await report_on(case, url)
            for kind, holds, thread in scores(report, threads, spec.get("undecidable", False)):
                held[kind] += holds
                total[kind] += 1
                if not holds:
                    print(f"not {kind}: {case.name}/{thread['id']} ({thread['fate']})", flush=True)
    print(", ".join(f"{kind} {held[kind]}/{total[kind]}" for kind in KINDS))


async def score_mutants(count: int, scratch: Path) -> None:
    cases = write_mutants(APPLICATIONS, count, FIRST_SEED, scratch)
    fates, caught = observe(scratch, *cases), Counter[bool]()
    for case in cases:
        report = await report_on(case, f"sqlite:///{scratch / case.name}.db")
        for thread, holds in harmed(report, fates[case.name]):
            caught[holds] += 1
            if not holds:
                print(f"not caught: {case.name}/{thread['id']} ({thread['fate']})", flush=True)
    print(f"{count} mutants, caught {caught[True]}/{caught.total()}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--store", choices=("sqlite", *SERVERS, "server"), default="sqlite")
    parser.add_argument("--random", type=int, metavar="N", help="N random cases, not tests/cases")
    parser.add_argument("--mutants", type=int, metavar="N", help="N changes of one token")
    parser.add_argument("cases", type=Path, nargs="?", default=CASES, help="a folder of cases")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        if args.mutants:
            asyncio.run(score_mutants(args.mutants, scratch))
            return
        seeds = range(FIRST_SEED, FIRST_SEED + (args.random or 0))
        cases = [write_case(seed, scratch) for seed in seeds]
        written = sorted(found.parent for found in args.cases.glob("*/case.yaml"))
        asyncio.run(score(cases or written, args.store, scratch))


if __name__ == "__main__":
    main()
