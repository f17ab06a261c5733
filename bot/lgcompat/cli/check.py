"""`lgcompat check`"""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lgcompat.cli import options
from lgcompat.cli.failures import WRONG_CALL
from lgcompat.errors import Refusal
from lgcompat.sources.revision import changed_paths
from lgcompat_rules.model.finding import quoted

if TYPE_CHECKING:
    from lgcompat.rehearse.step import Rehearser
    from lgcompat.report.model import Report
    from lgcompat.sources.local import LocalChange

WORKFLOW_HINT = (
    "Set `LGCOMPAT_DEPLOYMENT_<NAME>_URL` from a secret, under this step's `env:`. "
    "Runs for forks and Dependabot get no secrets."
)


class CheckFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    GITHUB = "github"
    SARIF = "sarif"


def check(
    path: options.ProjectPath = Path(),
    base: options.Base = None,
    head: options.Head = None,
    deployment: options.Deployments = None,
    graph: options.Graphs = None,
    thread: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Judge only this thread, as a spot check. Repeatable."),
    ] = None,
    no_merge: Annotated[
        bool,
        typer.Option(
            "--no-merge", help="Compare head as it is, not merged into base. Use before a deploy."
        ),
    ] = False,
    rehearse: Annotated[
        bool,
        typer.Option(
            "--rehearse",
            help="Also resume copies of the threads on both versions. This runs the project's "
            "code, in a sandbox.",
        ),
    ] = False,
    python: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="The project's interpreter. Default: its .venv, or the active environment.",
        ),
    ] = None,
    base_python: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Base's interpreter, if its libraries differ."),
    ] = None,
    format: Annotated[
        CheckFormat, typer.Option(case_sensitive=False, help="How to report.")
    ] = CheckFormat.TEXT,
    # For the Action: why no deployment may be asked, as for an untrusted fork.
    withheld: Annotated[str, typer.Option(hidden=True)] = "",
    # And where to write the record of a rehearsal, for the App.
    record: Annotated[Path | None, typer.Option(hidden=True)] = None,
) -> None:
    """Say which live threads a change would harm.

    Exits with 0 when clear, 1 when blocked, 2 for a wrong call or an invalid policy, and 3 when
    harm can be neither shown nor ruled out.

    \b
    Examples:
      lgcompat check
      lgcompat check --deployment sqlite:///checkpoints.db
      lgcompat check --rehearse --python .venv/bin/python
      lgcompat check services/agent --base v1.4 --head HEAD --no-merge
      lgcompat check --deployment staging=https://staging.example.com --thread 7f3a
    """
    import asyncio

    from lgcompat.deployments.config import configured
    from lgcompat.gate.check import check as gate
    from lgcompat.gate.options import Options
    from lgcompat.policy.governing import governing
    from lgcompat.report.actions import repository_is_private
    from lgcompat.report.model import EXIT_CODES
    from lgcompat.sources import local

    graphs, deployments = options.entries(graph), configured(os.environ, deployment or ())
    private = (
        repository_is_private(os.environ) if format is CheckFormat.GITHUB else options.is_private()
    )

    if not rehearse and (python or base_python):
        raise Refusal("An interpreter is only used in a rehearsal: add `--rehearse`.")

    async def run() -> int:
        with options.progress() as progress:
            change = await local.change(path, base, head, merge=not no_merge)
            settings = Options(
                project=change.project,
                graphs=graphs,
                handpicked=bool(deployment),
                threads=frozenset(thread) if thread else None,
                private=private,
                withheld=withheld,
                connect_hint=WORKFLOW_HINT
                if format is CheckFormat.GITHUB
                else Options.connect_hint,
                progress=progress,
            )
            if rehearse:
                home = Path(head, path) if head and Path(head).is_dir() else path
                step = _rehearser(python, base_python, home, change.project, progress)
                settings = replace(settings, rehearse=replace(step, record=record))
            ruled = replace(change.comparison, base=change.ruling or change.comparison.base)
            policy = await governing(ruled, change.project)
            named = [each.deployed for each in policy.policy.deployments.values()]
            if no_merge and base is None and not (named and all(named)):
                # The default branch would be compared with itself, and pass every deploy.
                raise Refusal("With `--no-merge`, name the revision that is live: `--base REV`.")
            report = await gate(change.comparison, deployments, policy, settings)
        notes = (*report.notes, *_caveats(report, change, thread))
        await _print(replace(report, notes=notes), change, format)
        invalid = any(finding.rule == "policy-invalid" for finding in report.findings)
        return WRONG_CALL if invalid else EXIT_CODES[report.verdict]

    raise typer.Exit(asyncio.run(run()))


def _rehearser(
    python: str | None,
    base_python: str | None,
    home: Path,
    project: str,
    progress: options.StatusLine | None,
) -> "Rehearser":
    from lgcompat.rehearse.containment import require
    from lgcompat.rehearse.interpreter import find_python
    from lgcompat.rehearse.step import Rehearser

    require()
    found = find_python(python, home)
    step = Rehearser(found, find_python(base_python, home) if base_python else found, project)
    return replace(step, progress=progress.bar) if progress else step


def _caveats(report: "Report", change: "LocalChange", threads: list[str] | None) -> Iterator[str]:
    """Where a "clear" would say more than it means."""
    if not report.graphs and not changed_paths(change.comparison.base, change.comparison.head):
        yield (
            f"Nothing differs from {quoted(report.base)}. Change a graph and check again, "
            "or name the revision that is live with `--base REV`."
        )
    if threads and report.scans:
        yield "This is a spot check: it says nothing about other threads."


async def _print(report: "Report", change: "LocalChange", format: CheckFormat) -> None:
    from lgcompat.report import actions, data, escape, markdown, sarif
    from lgcompat.report.annotations import on_author_lines

    shown = on_author_lines(report, change.comparison.author_lines)
    if format is CheckFormat.JSON:
        sys.stdout.write(data.as_json(shown))
    elif format is CheckFormat.SARIF:
        sys.stdout.write(sarif.as_sarif(shown))
    elif format is CheckFormat.MARKDOWN:
        sys.stdout.write(escape.inert(markdown.as_markdown(shown)))
    else:
        from lgcompat.report import terminal, text

        source = await text.excerpts(report, change.comparison.head)
        terminal.show(text.as_text(shown, source, str(change.root or "")))
    if format is CheckFormat.GITHUB:
        sys.stdout.writelines(f"{command}\n" for command in actions.workflow_commands(shown))
        actions.write_step_files(shown, os.environ)
