"""`lgcompat threads`"""

import os
import sys
from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lgcompat.cli import options
from lgcompat.cli.failures import UNKNOWN, complain
from lgcompat.errors import Refusal
from lgcompat_rules.model.finding import quoted

if TYPE_CHECKING:
    from lgcompat.gate.overview import Watcher
    from lgcompat.report.overview import Overview
    from lgcompat.sources.local import LocalChange


class ThreadsFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"


class Status(StrEnum):
    PAUSED = "paused"
    RUNNING = "running"
    FAILED = "failed"
    FINISHED = "finished"


def threads(
    target: Annotated[
        str,
        typer.Argument(
            metavar="PATH|ID", help="The project's directory, or a thread's id.", show_default=False
        ),
    ] = ".",
    thread: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Show where this thread waits, and its past. Repeatable."),
    ] = None,
    node: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only threads at this node, or inside it. Repeatable."),
    ] = None,
    key: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only threads with a value in this key. Repeatable."),
    ] = None,
    status: Annotated[
        list[Status] | None,
        typer.Option(case_sensitive=False, help="Repeatable. Default: all but finished."),
    ] = None,
    older_than: Annotated[
        str | None,
        typer.Option(metavar="AGE", help="Only threads that have not moved for this long: 90d."),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Look again and again, until no thread matches.")
    ] = False,
    interval: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, max=86_400, help="Between two looks.")
    ] = 30,
    base: options.Base = None,
    deployment: options.Deployments = None,
    graph: options.Graphs = None,
    format: Annotated[
        ThreadsFormat, typer.Option(case_sensitive=False, help="How to show them.")
    ] = ThreadsFormat.TEXT,
) -> None:
    """Show where threads wait, and what still keeps each deprecated node, key and graph.

    Exits with 3 when some deployment did not show all of its threads.

    \b
    Examples:
      lgcompat threads
      lgcompat threads --node review --watch
      lgcompat threads --status failed --format csv
      lgcompat threads --thread 7f3a
    """
    import asyncio

    from lgcompat.deployments.config import configured
    from lgcompat.gate.options import Options
    from lgcompat.gate.overview import watcher_for
    from lgcompat.gate.thread_listing import Filter
    from lgcompat.policy.governing import governing

    if watch and format is ThreadsFormat.CSV:
        raise Refusal("`--watch` cannot write CSV: use `--format json`, for one line a look.")
    path, ids = Path(target), list(thread or ())
    if not os.path.isdir(target):
        path, ids = Path(), [target, *ids]
    chosen, nodes, keys, states = (frozenset(given or ()) for given in (ids, node, key, status))
    wanted = Filter(chosen, nodes, keys, states, _age(older_than))
    graphs, deployments = options.entries(graph), configured(os.environ, deployment or ())

    async def run() -> "Overview":
        with options.progress():
            change = await _change(path, base)
            policy = await governing(change.comparison, change.project)
            settings = Options(
                change.project, graphs, handpicked=bool(deployment), private=options.is_private()
            )
            marks = not ids and format is not ThreadsFormat.CSV
            watcher = await watcher_for(
                change.comparison, deployments, policy, settings, wanted, marks
            )
        overview = await _look(watcher)
        if watch and watcher.typos and not overview.threads:
            raise Refusal(
                "\n".join(watcher.typos)
            )  # or a slip of the finger would pass for a drain
        _print(overview, format)
        while watch and not _is_drained(overview):
            await asyncio.sleep(interval)
            overview = await _look(watcher)
            _print(overview, format)
        return overview

    if not asyncio.run(run()).whole:
        raise typer.Exit(UNKNOWN)


def _age(given: str | None) -> timedelta | None:
    from lgcompat.policy.values import duration

    try:
        return None if given is None else duration(given)
    except ValueError as advice:
        raise Refusal(f"`--older-than` cannot be {quoted(given)}: {advice}") from None


async def _change(path: Path, base: str | None) -> "LocalChange":
    """The target branch holds what is live. Where there is none, the files on disk must do."""
    from lgcompat.sources import local
    from lgcompat.sources.revision import Comparison

    try:
        return await local.change(path, base, None, merge=False)
    except Refusal:
        if base:
            raise
    here = local.checkout(path)
    return local.LocalChange(Comparison(here.revision, here.revision), here.project, here.root)


async def _look(watcher: "Watcher") -> "Overview":
    with options.progress("Asking the deployments"):
        overview = await watcher.look()
    missing = watcher.wanted.ids - {thread.id for thread in overview.threads}
    if (
        missing
        and overview.whole
        and sum(s.threads for s in overview.scans) < len(watcher.wanted.ids)
    ):
        names = ", ".join(map(quoted, sorted(missing)))
        raise Refusal(f"There is no thread {names}, nor such a directory: check the id.")
    return overview


def _is_drained(overview: "Overview") -> bool:
    """A chosen thread stays in the overview after it has finished."""
    return overview.whole and all(thread.state == "finished" for thread in overview.threads)


def _print(overview: "Overview", format: ThreadsFormat) -> None:
    from lgcompat.report import terminal
    from lgcompat.report import threads as render

    if format is ThreadsFormat.TEXT:
        terminal.show(render.as_table(overview))
    else:
        sys.stdout.write(
            (render.as_json if format is ThreadsFormat.JSON else render.as_csv)(overview)
        )
    sys.stdout.flush()
    for scan in overview.scans:
        if scan.failure:
            complain(f"{quoted(scan.deployment)} could not be checked. {scan.failure}")
