"""`lgcompat fix`"""

import posixpath
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from lgcompat.cli import options
from lgcompat.cli.failures import UNKNOWN
from lgcompat.errors import Refusal
from lgcompat_rules.model.finding import quoted

if TYPE_CHECKING:
    from lgcompat.fixes.mending import Mending
    from lgcompat.gate.two_step import TwoSteps
    from lgcompat.reader.request import Entry

NO_SAFE_EDIT = 1
SECOND_STEP = "lgcompat-step-2.patch"
_ONE_DEPLOY = (
    "Nothing was changed. Make the change in smaller parts, or stop the old replicas before the "
    "new ones start."
)


class _Call(NamedTuple):
    path: Path
    base: str | None
    diff: bool
    only: Sequence[str]
    two_step: bool
    merge: bool
    graphs: tuple["Entry", ...]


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
    two_step: Annotated[
        bool,
        typer.Option(
            "--two-step",
            help="Split a one-way change: write a first deploy, and the second as a patch.",
        ),
    ] = False,
    merge: Annotated[
        bool,
        typer.Option(
            "--merge/--no-merge",
            help="--no-merge takes the working tree as it is, as for a checkout of an old release.",
        ),
    ] = True,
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

    if two_step and only:
        raise Refusal("`--two-step` splits the whole change, so leave out `--only`.")
    call = _Call(path, base, diff, only or (), two_step, merge, options.entries(graph))
    raise typer.Exit(asyncio.run(_run(call)))


async def _run(call: _Call) -> int:
    from lgcompat.fixes.patches import unified
    from lgcompat.fixes.saving import pinned, save
    from lgcompat.gate.options import Options
    from lgcompat.gate.patches import mend
    from lgcompat.gate.sides import live_revision, read_sides
    from lgcompat.gate.two_step import NoFirstStep, Splitter
    from lgcompat.policy.governing import governing
    from lgcompat.sources import local

    only, diff = call.only, call.diff
    _finish_interrupted(call.path, diff)
    started = time.time()
    with options.progress():
        change = await local.change(call.path, call.base, None, call.merge)
        comparison, head = change.comparison, pinned(change.comparison.head)
        if comparison.conflicts:
            where = quoted(min(comparison.conflicts))
            raise Refusal(f"This change conflicts with the target branch in {where}. Resolve that.")
        policy = (await governing(comparison, change.project)).policy
        settings = Options(project=change.project, graphs=call.graphs)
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
    if call.two_step:  # only the threads can tell about these, whichever deploy brings them
        complete = all(concern.change.speculative for concern in mending.left)
    found = sides.base.graphs or not sides.notes
    said = list(_account(mending, complete, diff)) if found else list(sides.notes)
    files: Mapping[str, bytes | None] = mending.files
    if complete and call.two_step:
        try:
            with options.progress("Drafting the first deploy"):
                steps = await Splitter(live, head, policy, settings).split(mending.files)
        except NoFirstStep as reason:
            _say([f"There is no safe first deploy: {reason}.", _ONE_DEPLOY], stderr=diff)
            return NO_SAFE_EDIT
        if steps:
            patch = posixpath.join(change.project, SECOND_STEP)
            if patch in head.files or (call.path / SECOND_STEP).exists():
                raise Refusal(
                    f"{quoted(patch)} holds an earlier change: apply it, or move it away."
                )
            files, said = (
                {patch: steps.second, **steps.first},
                [*_both_steps(steps, patch), *_left(mending, complete)],
            )
        else:
            said.append("Nothing in this change is one-way, so one deploy is enough.")
    if complete and diff:
        typer.echo(await unified(head, files), nl=False)
    elif complete and files:
        assert change.root
        await save(change.root, change.project, head, files, started)
    _say(said, stderr=diff)
    return 0 if complete else NO_SAFE_EDIT


def _both_steps(steps: "TwoSteps", patch: str) -> Iterator[str]:
    yield "The first deploy reads both forms, and still writes the old."
    yield f"  It takes the place of your change in {', '.join(map(quoted, steps.first))}."
    yield f"The second is the rest of your change, with its safe edits: keep {quoted(patch)}."
    yield from (f"  It will {each.second_step}." for each in steps.deferred)
    if any(each.is_upgrade for each in steps.deferred):
        yield "  The upgrade stays one-way: stop the old replicas before it."
    command = quoted(shlex.join(["git", "apply", patch]))
    yield f"Once every replica runs the first, run {command} and delete that file."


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
    yield from _left(mending, complete)
    if not complete:
        yield "Nothing was changed. `lgcompat check --deployment URL` says if a thread is affected."
        if mending.made:
            yield f"The other changes have safe edits: to make those, add {quoted(mending.flags)}."
    elif not mending.files:
        yield "Nothing to fix. `lgcompat check` also reports what only a person can judge."
    elif not diff:
        yield f"Changed {', '.join(map(quoted, sorted(mending.files)))}."


def _left(mending: "Mending", complete: bool) -> Iterator[str]:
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


def _say(sentences: Sequence[str], stderr: bool) -> None:
    from lgcompat.report.terminal import Line, show, styled

    indents = ((s, s[: len(s) - len(s.lstrip())]) for s in sentences)
    show((Line(styled(s.lstrip()), indent) for s, indent in indents), stderr=stderr)
