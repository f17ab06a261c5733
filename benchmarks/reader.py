"""`lgcompat graph` on a large repository, beside Python's own parser on all of its files.

LGCOMPAT_BENCH_CHECKOUT names a checkout of a real project. Without it, a monorepo is generated.
Times are CPU seconds, the reader's worker process included.
"""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.checking import PROJECT
from benchmarks.measure import Ratio

MODULES = 1_200


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(os.environ.get("LGCOMPAT_BENCH_CHECKOUT") or _monorepo(Path(scratch)))
        sources = [path.read_bytes() for path in root.rglob("*.py")]
        lines = sum(source.count(b"\n") for source in sources)
        work = f"`lgcompat graph` on {root.name}"
        baseline = "`ast.parse` of all its files"
        yield Ratio(work, baseline, _graph(root), _parse(sources), 2, f"{lines:,} lines")


def _graph(root: Path) -> float:
    command = [sys.executable, "-m", "lgcompat", "graph", root, "--format", "json"]
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def _parse(sources: list[bytes]) -> float:
    start = time.process_time()
    for source in sources:
        with suppress(SyntaxError):
            ast.parse(source)
    return time.process_time() - start


def _monorepo(scratch: Path) -> Path:
    """The graph's module imports a package of many modules, and its definition needs none."""
    root = shutil.copytree(PROJECT, scratch / "monorepo")
    (root / "services").mkdir()
    code = "".join(
        f"def handle_{n}(request, limit={n}):\n"
        f"    rows = [row for row in request.rows if row.total > limit]\n"
        f"    if not rows:\n        raise LookupError(f'none over {{limit}}')\n"
        f"    return {{'count': len(rows), 'first': rows[0].name}}\n\n"
        for n in range(55)
    )
    for n in range(MODULES):
        (root / "services" / f"service_{n}.py").write_text(code)
    imports = "".join(f"from services import service_{n}\n" for n in range(MODULES))
    (root / "services" / "__init__.py").write_text(imports)
    with (root / "graph.py").open("a") as graph:
        graph.write("from services import service_0\n")
    return root
