"""`lgcompat migrate`"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lgcompat.cli import options
from lgcompat.cli.failures import INTERRUPTED, UNKNOWN, complain
from lgcompat.errors import Refusal
from lgcompat_rules.model.finding import quoted

if TYPE_CHECKING:
    from lgcompat.deployments.store import Deployment
    from lgcompat.migrate.outcome import ThreadOutcome
    from lgcompat.migrate.plan import Plan
    from lgcompat.migrate.report import MigrationReport, Mode
    from lgcompat.migrate.tables import SaverTables
    from lgcompat.migrate.versions import Versions
    from lgcompat.reader.request import Entry

SOME_REFUSED = 1
_EVERY_THREAD = 2**62
_STOPPED = "It was interrupted."


class MigrateFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def migrate(
    path: options.ProjectPath = Path(),
    base: options.Base = None,
    draft: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a plan from the findings, and stop.")
    ] = None,
    plan: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What each old name becomes.")
    ] = None,
    deployment: Annotated[
        str | None,
        typer.Option(
            metavar="URL|NAME",
            help="postgresql:// or sqlite:///PATH, or the NAME of LGCOMPAT_DEPLOYMENT_<NAME>_URL.",
        ),
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the proved moves.")] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Restore the threads that have not run since.")
    ] = False,
    map: Annotated[
        bool, typer.Option("--map", help="List the moved threads' old and new interrupt ids.")
    ] = False,
    offline: Annotated[
        bool, typer.Option("--offline", help="Every worker is stopped until the new code runs.")
    ] = False,
    lock: Annotated[
        bool, typer.Option("--lock", help="Every worker holds lgcompat's lock around each run.")
    ] = False,
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="The project's interpreter.")
    ] = None,
    base_python: Annotated[
        str | None, typer.Option(metavar="PATH", help="Base's interpreter, where it differs.")
    ] = None,
    graph: options.Graphs = None,
    format: Annotated[
        MigrateFormat, typer.Option(case_sensitive=False, help="How to show the result.")
    ] = MigrateFormat.TEXT,
) -> None:
    """Move saved threads to the new code, for those that will never drain.

    It runs your code in a sandbox, to prove each move on a copy. Only --apply and --undo write to
    the deployment. Exits with 0 when no thread is refused, 1 when one is, 2 for a wrong call, and
    3 when it stopped early.

    \b
    Examples:
      lgcompat migrate --draft moves.yml
      lgcompat migrate --plan moves.yml --deployment prod
      lgcompat migrate --plan moves.yml --deployment prod --apply --lock
    """
    import asyncio
    from tempfile import TemporaryFile

    from lgcompat.migrate.databases import open_tables
    from lgcompat.migrate.plan import read_plan
    from lgcompat.migrate.report import MigrationReport

    graphs = options.entries(graph)
    if draft and not (plan or apply or undo or map):
        _draft(asyncio.run(_versions(path, base, graphs)), draft)
        return
    if draft or not plan:
        raise Refusal("Give `--draft FILE` to write a plan, or `--plan FILE` to use one.")
    mode = _mode(apply, undo, map, offline, lock)
    wanted, target = read_plan(plan), _deployment(deployment)
    with closing(open_tables(target, apply or undo, lock)) as tables, TemporaryFile("w+") as spool:
        if undo or map:
            report = MigrationReport(wanted.id, mode, asyncio.run(_shows_ids(path)), spool)
            _revisit(report, tables)
        else:
            versions = asyncio.run(_versions(path, base, graphs))
            shows_ids = versions.policy.threads.shows_ids(options.is_private())
            report = MigrationReport(wanted.id, mode, shows_ids, spool)
            pythons = _pythons(path, base_python, python)
            with _stopping(report):
                asyncio.run(_move(report, versions, wanted, target, tables, pythons, lock))
        _print(report, format)
    if report.failure:
        raise typer.Exit(INTERRUPTED if report.failure == _STOPPED else UNKNOWN)
    raise typer.Exit(SOME_REFUSED if report.counts["refused"] else 0)


def _mode(apply: bool, undo: bool, map: bool, offline: bool, lock: bool) -> "Mode":
    if apply + undo + map > 1:
        raise Refusal("Give only one of `--apply`, `--undo` and `--map`.")
    if offline and lock:
        raise Refusal("Give `--offline` if the workers are stopped, or else `--lock`: not both.")
    if (apply or undo) and not (offline or lock):
        raise Refusal(
            "An answer that arrives during a move could be lost. Stop every worker and add "
            "`--offline`, or have them take the lock that docs/migration.md shows and add `--lock`."
        )
    return "apply" if apply else "undo" if undo else "map" if map else "dry-run"


def _deployment(given: str | None) -> "Deployment":
    """Always named in the call: one that merely stands in the environment is never written to."""
    from lgcompat.deployments.config import configured

    if not given:
        raise Refusal("Say whose threads to move, with `--deployment URL` or `--deployment NAME`.")
    if not given.replace("-", "_").isidentifier():
        return configured({}, [given])[0]
    for known in configured(os.environ):
        if known.name == given.lower().replace("-", "_"):
            return known
    raise Refusal(f"No deployment is called {quoted(given)}: give its URL, or set its variable.")


async def _versions(path: Path, base: str | None, graphs: tuple["Entry", ...]) -> "Versions":
    from lgcompat.gate.options import Options
    from lgcompat.gate.sides import live_revision, read_sides
    from lgcompat.migrate.versions import Versions
    from lgcompat.policy.governing import governing
    from lgcompat.sources import local

    with options.progress():
        change = await local.change(path, base, None)
        comparison = change.comparison
        if comparison.conflicts:
            where = quoted(min(comparison.conflicts))
            raise Refusal(f"This change conflicts with the target branch in {where}. Resolve that.")
        policy = (await governing(comparison, change.project)).policy
        refs = {wanted.deployed for wanted in policy.deployments.values()}
        if len(refs) > 1 and not base:
            raise Refusal("The deployments run different code: name this one's with `--base`.")
        live = await live_revision(comparison, None if base else next(iter(refs), None))
        settings = Options(project=change.project, graphs=graphs)
        sides = await read_sides(live, comparison.head, policy, settings)
    return Versions(live, comparison.head, change.project, sides, policy)


async def _shows_ids(path: Path) -> bool:
    from lgcompat.sources import local

    policy = await options.valid_policy(local.checkout(path))
    return policy.threads.shows_ids(options.is_private())


def _pythons(path: Path, base: str | None, head: str | None) -> tuple[Path, Path]:
    from lgcompat.rehearse.interpreter import find_python

    return find_python(base or head, path), find_python(head, path)


def _draft(versions: "Versions", file: Path) -> None:
    from datetime import UTC, datetime
    from functools import partial

    from lgcompat.gate.findings import may_block
    from lgcompat.migrate.draft import draft
    from lgcompat.report.terminal import Line, show, styled

    if versions.sides.unanalysed:
        complain(*(f"{found.message} {found.fix}" for found in versions.sides.unanalysed))
        raise typer.Exit(UNKNOWN)
    blocks = partial(may_block, policy=versions.policy)
    drafted = draft(versions.sides.diffs, blocks, datetime.now(UTC).date())
    said = [f"Wrote {quoted(file)}. Review it, and commit it with the change."]
    if not drafted.text:
        said = ["There is nothing to move, so no plan was written."]
    else:
        try:
            with file.open("x", encoding="utf-8") as stream:
                stream.write(drafted.text)
        except OSError as error:
            advice = "name another file, since moved threads record their plan's `id`"
            raise Refusal(f"{quoted(file)} was not written ({error.strerror}): {advice}.") from None
    said += (f"Left open: {quoted(line.name)} under {quoted(line.part)}." for line in drafted.open)
    said += (f"No move mends {quoted(c.id)}. {c.change.fix}" for c in drafted.uncovered)
    show(Line(styled(sentence)) for sentence in said)


async def _move(
    report: "MigrationReport",
    versions: "Versions",
    plan: "Plan",
    deployment: "Deployment",
    tables: "SaverTables",
    pythons: tuple[Path, Path],
    live: bool,
) -> None:
    from lgcompat.deployments.connect import connect
    from lgcompat.gate.ownership import Owners
    from lgcompat.migrate.migration import Migration
    from lgcompat.migrate.proof import prover_for
    from lgcompat.migrate.versions import movers

    owners = Owners(versions.sides.base, versions.policy.graphs)
    async with movers(versions, plan, *pythons) as by_graph, connect(deployment) as store:
        total = await store.count(_EVERY_THREAD) if sys.stderr.isatty() else None
        with _bar(report, total) as record:
            provers = {id: await prover_for(each, versions, live) for id, each in by_graph.items()}
            migration = Migration(plan.id, provers, tables, record, report.mode == "apply")
            await migration.run(store, owners)


def _revisit(report: "MigrationReport", tables: "SaverTables") -> None:
    from lgcompat.migrate.undo import mapped, undone

    threads, visit = tables.moved_by(report.plan), undone if report.mode == "undo" else mapped
    with _stopping(report), _bar(report, len(threads)) as record:
        for thread in threads:
            record(visit(tables, report.plan, thread))


@contextmanager
def _stopping(report: "MigrationReport") -> Iterator[None]:
    """What has been done so far must still be reported."""
    try:
        yield
    except KeyboardInterrupt:
        report.failure = _STOPPED
    except Refusal as refusal:
        if not any(report.counts.values()):
            raise
        report.failure = str(refusal)


@contextmanager
def _bar(
    report: "MigrationReport", total: int | None
) -> Iterator[Callable[["ThreadOutcome"], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    quiet = not sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=quiet) as bar:
        task = bar.add_task("Threads", total=total)

        def record(thread: "ThreadOutcome") -> None:
            report.add(thread)
            bar.advance(task)

        yield record


def _print(report: "MigrationReport", format: MigrateFormat) -> None:
    from lgcompat.migrate.report import as_json, as_lines
    from lgcompat.report.terminal import show

    if format is MigrateFormat.JSON:
        sys.stdout.writelines(as_json(report))
    else:
        show(as_lines(report))
    if report.failure:
        complain(f"{report.failure} No thread is half moved: run the same command to finish.")
