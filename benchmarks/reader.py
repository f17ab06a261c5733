"""`lgcompat graph` on a large repository, beside Python's own parser on all of its files.

LGCOMPAT_BENCH_CHECKOUT names a checkout of a real project. Without it, a monorepo is generated.
"""

import ast
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.checking import PROJECT
from benchmarks.measure import Ratio, in_turns, timed

MODULES = 1_200


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(os.environ.get("LGCOMPAT_BENCH_CHECKOUT") or _monorepo(Path(scratch)))
        paths = list(root.rglob("*.py"))
        lines = sum(path.read_bytes().count(b"\n") for path in paths)
        environment = os.environ | {"XDG_CACHE_HOME": scratch, "LGCOMPAT_NO_CACHE": ""}
        _graph(root, "text", environment)
        names, parsing, bodies, warm = in_turns(
            lambda: timed(lambda: _graph(root, "json")),
            lambda: timed(lambda: _parse(paths)),
            lambda: timed(lambda: _graph(root, "text")),
            lambda: timed(lambda: _graph(root, "text", environment)),
            rounds=3,
        )
    work, baseline = f"`lgcompat graph` on {root.name}", "`ast.parse` of all its files"
    yield Ratio(f"{work}, as JSON", baseline, names, parsing, 2, f"{lines:,} lines")
    yield Ratio("The same as text, which needs every node's code", baseline, bodies, parsing, 2)
    yield Ratio("The same from the cache", "an empty cache", warm, bodies, 2)


def _graph(root: Path, format: str, environment: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-m", "lgcompat", "graph", root, "--format", format]
    subprocess.run(command, check=True, capture_output=True, env=environment)


def _parse(paths: list[Path]) -> None:
    for path in paths:
        with suppress(SyntaxError):
            ast.parse(path.read_bytes())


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
