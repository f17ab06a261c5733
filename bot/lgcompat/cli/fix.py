"""`lgcompat fix`"""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lgcompat.cli import options
from lgcompat.cli.failures import UNKNOWN
from lgcompat.errors import Refusal
from lgcompat_rules.model.finding import quoted

if TYPE_CHECKING:
    from lgcompat.fixes.mending import Mending
    from lgcompat.reader.request import Entry

NO_SAFE_EDIT = 1


def fix(
    path: options.ProjectPath = Path(),
    base: options.Base = None,
    diff: Annotated[
        bool, typer.Option("--diff", help="Print the edit as a diff, and write nothing.")
    ] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FINDING", help="Mend this finding, whatever else remains. Repeatable."
        ),
    ] = None,
    graph: options.Graphs = None,
) -> None:
    """Edit your change so that it stays, and harms no thread.

    Writes nothing unless every breaking change has a safe edit. Exits with 0 when none is left,
    1 when one has no safe edit, 2 for a wrong call, and 3 when a changed graph cannot be read.

    \b
    Examples:
      lgcompat fix
      lgcompat fix --diff
      lgcompat fix services/agent --base v1.4
    """
    import asyncio

    raise typer.Exit(asyncio.run(_run(path, base, diff, only or (), options.entries(graph))))


async def _run(
    path: Path, base: str | None, diff: bool, only: Sequence[str], graphs: tuple["Entry", ...]
) -> int:
    from lgcompat.fixes.patches import unified
    from lgcompat.fixes.saving import pinned, save
    from lgcompat.gate.options import Options
    from lgcompat.gate.patches import mend
    from lgcompat.gate.sides import live_revision, read_sides
    from lgcompat.policy.governing import governing
    from lgcompat.sources import local

    _finish_interrupted(path, diff)
    started = time.time()
    with options.progress():
        change = await local.change(path, base, None)
        comparison, head = change.comparison, pinned(change.comparison.head)
        if comparison.conflicts:
            where = quoted(min(comparison.conflicts))
            raise Refusal(f"This change conflicts with the target branch in {where}. Resolve that.")
        policy = (await governing(comparison, change.project)).policy
        settings = Options(project=change.project, graphs=graphs)
        refs = (wanted.deployed for wanted in policy.deployments.values())
        live = await live_revision(comparison, next(refs, None))
        sides = await read_sides(live, head, policy, settings)
        mending = await mend(live, head, sides, policy, settings, only)
    if sides.unanalysed:
        _say([f"{found.message} {found.fix}" for found in sides.unanalysed], stderr=True)
        return UNKNOWN
    left = {concern.id for concern in mending.left}
    if unknown := set(only) - left - mending.mended:
        raise Refusal(f"This change has no finding {quoted(min(unknown))} to mend.")
    complete = left.isdisjoint(only) if only else not left
    if complete and diff:
        typer.echo(await unified(head, mending.files), nl=False)
    elif complete and mending.files:
        assert change.root
        await save(change.root, change.project, head, mending.files, started)
    found = sides.base.graphs or not sides.notes
    _say(list(_account(mending, complete, diff)) if found else sides.notes, stderr=diff)
    return 0 if complete else NO_SAFE_EDIT


def _finish_interrupted(path: Path, diff: bool) -> None:
    from lgcompat.fixes.saving import finish, interrupted

    if not interrupted(path):
        return
    if diff:
        raise Refusal("An earlier `lgcompat fix` was interrupted: run it again to finish its edit.")
    if files := finish(path):
        _say([f"Finished an interrupted edit of {', '.join(map(quoted, files))}."], stderr=False)


def _account(mending: "Mending", complete: bool, diff: bool) -> Iterator[str]:
    if complete:
        yield from mending.made.values()
    for concern in mending.left:
        change, reason = concern.change, mending.reasons.get(concern.id)
        yield f"{change.place or concern.transition.graph}  {concern.id}  {change.message}"
        if reason:
            yield f"  There is no safe edit: {reason}."
        elif change.speculative:
            yield "  Whether it harms a thread depends on what the thread holds."
        elif not complete:
            yield "  There is no safe edit."
        yield f"  {change.fix}"
    if not complete:
        yield "Nothing was changed. `lgcompat check --deployment URL` says if a thread is affected."
        if mending.made:
            yield f"The other changes have safe edits: to make those, add {quoted(mending.flags)}."
    elif not mending.files:
        yield "Nothing to fix. `lgcompat check` also reports what only a person can judge."
    elif not diff:
        yield f"Changed {', '.join(map(quoted, sorted(mending.files)))}."


def _say(sentences: Sequence[str], stderr: bool) -> None:
    from lgcompat.report.terminal import Line, show, styled

    indents = ((s, s[: len(s) - len(s.lstrip())]) for s in sentences)
    show((Line(styled(s.lstrip()), indent) for s, indent in indents), stderr=stderr)
