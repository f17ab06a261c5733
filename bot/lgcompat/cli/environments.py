"""`lgcompat environments`, with which the Action prepares a rehearsal."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from lgcompat.cli import options


def environments(
    into: Annotated[Path, typer.Option(help="Where to put `base` and `head`.")],
    path: options.ProjectPath = Path(),
    base: options.Base = None,
    head: options.Head = None,
    no_merge: Annotated[bool, typer.Option("--no-merge")] = False,
    python: Annotated[str, typer.Option(help="The interpreter to build them on.")] = sys.executable,
) -> None:
    """Build an environment for each side from its lock file, from wheels only."""
    import asyncio

    from lgcompat.rehearse.environments import build
    from lgcompat.rehearse.interpreter import find_python
    from lgcompat.sources import local

    async def run() -> None:
        change = await local.change(path, base, head, merge=not no_merge)
        for name, revision in ("base", change.comparison.base), ("head", change.comparison.head):
            found, target = find_python(python, path), into.absolute() / name
            for requirement in await build(revision, change.project, found, target):
                print(f"Left out of {name}, since wheels alone cannot supply it: {requirement!r}")

    asyncio.run(run())
