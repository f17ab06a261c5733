"""What ten times the threads, nodes or files costs the whole `check`."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.checking import NODE_RENAMED, PROJECT, Run, check
from benchmarks.measure import Ratio, in_turns
from benchmarks.stores import fill_postgres, fill_sqlite, postgres

THREADS = 1_000, 10_000, 100_000, 1_000_000
MOST_MEGABYTES = 300


def run() -> Iterator[Ratio]:
    *_, tenth, most = map(_threads, THREADS)
    memory = f"{most.megabytes:.0f} MB resident"
    if most.megabytes >= MOST_MEGABYTES:
        memory += f", **over {MOST_MEGABYTES}**"
    work = "PostgreSQL, 1,000,000 threads"
    yield Ratio(work, "100,000 threads", most.seconds, tenth.seconds, 1 / 12, memory)
    for what, grow in ("nodes", _add_nodes), ("imported files", _add_files):
        few, many = _project(grow, 100), _project(grow, 1000)
        yield Ratio(f"A graph of 1,000 {what}", f"100 {what}", many, few, 1 / 10)


def _threads(count: int) -> Run:
    with postgres() as server:
        url = server.database()
        fill_postgres(url, count, messages=1, history=False)
        _, found, _ = sorted(check(url, NODE_RENAMED, count // 10) for _ in range(3))
    print(f"| {count:,} | {found.seconds:.2f} | {found.megabytes:.0f} |", file=sys.stderr)
    return found


def _project(grow: Callable[[Path, int], str], size: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        project = shutil.copytree(PROJECT, Path(scratch, "project"))
        code, ending = (project / "graph.py").read_text(), 'builder.add_edge("pay", END)\n'
        (project / "graph.py").write_text(code.replace(ending, grow(project, size)))
        fill_sqlite(f"{scratch}/threads.db", 100, messages=1)
        url = f"sqlite:///{scratch}/threads.db"
        return in_turns(lambda: check(url, NODE_RENAMED, 10, project).seconds, rounds=3)[0]


def _add_nodes(project: Path, count: int) -> str:
    """A chain that lies ahead of the paused threads, each node with a function of its own."""
    return "".join(
        f"def step_{n}(state):\n    return {{'amount': state['amount'] + {n}}}\n"
        f"builder.add_node(step_{n})\n"
        f"builder.add_edge({f'step_{n - 1}' if n else 'pay'!r}, 'step_{n}')\n"
        for n in range(count)
    )


def _add_files(project: Path, count: int) -> str:
    """Modules that must all be read, since each holds a part of one node's name."""
    for n in range(count):
        helpers = "".join(f"def helper_{k}(value):\n    return value + {k}\n" for k in range(20))
        (project / f"part_{n}.py").write_text(f"PART = 'x'\n{helpers}")
    imports = "".join(f"import part_{n}\nname += part_{n}.PART\n" for n in range(count))
    return f"name = ''\n{imports}builder.add_node(name, pay)\nbuilder.add_edge('pay', name)\n"
