"""Arguments and options that several commands share, and what they stand for."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lgcompat.errors import Refusal
from lgcompat.reader.request import Entry
from lgcompat_rules.model.finding import quoted

if TYPE_CHECKING:
    from rich.status import Status as RichStatus

    from lgcompat.policy.model import Policy
    from lgcompat.sources.local import Checkout

ProjectPath = Annotated[
    Path, typer.Argument(metavar="PATH", help="The project's directory.", show_default=False)
]
Base = Annotated[
    str | None,
    typer.Option(
        "--base", metavar="REV|DIR", help="The code that is live. Default: the default branch."
    ),
]
Head = Annotated[
    str | None,
    typer.Option("--head", metavar="REV|DIR", help="The new code. Default: the working tree."),
]
Deployments = Annotated[
    list[str] | None,
    typer.Option(
        "--deployment",
        metavar="[NAME=]URL",
        help="Where the threads are: an Agent Server's https://, postgresql://, mongodb:// or "
        "sqlite:///PATH. Repeatable. Also read from LGCOMPAT_DEPLOYMENT_<NAME>_URL.",
    ),
]
Graphs = Annotated[
    list[str] | None,
    typer.Option(
        "--graph",
        metavar="[ID=]FILE:NAME",
        help="Read only this graph. Repeatable. Default: all that are listed or found.",
    ),
]


def entries(graphs: Sequence[str] | None) -> tuple[Entry, ...]:
    return tuple(map(_entry, graphs or ()))


def _entry(given: str) -> Entry:
    id, _, target = given.rpartition("=")
    if not all(target.rpartition(":")):
        raise Refusal(
            f"`--graph` cannot be {quoted(given)}: "
            "give a file and a name, such as `agent/graph.py:graph`."
        )
    return Entry(id or None, target)


def is_private() -> bool:
    """Whether the output stays among people who may see thread ids."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return True
    from lgcompat.report.actions import repository_is_private

    return repository_is_private(os.environ)


async def valid_policy(checkout: "Checkout") -> "Policy":
    """For commands that look at one revision, and so have no target branch to ask."""
    from lgcompat.policy.governing import PolicyProblem, policy_of

    policy = await policy_of(checkout.revision, checkout.project)
    if isinstance(policy, PolicyProblem):
        raise Refusal(f"{policy.place}: {policy.message}")
    return policy


class StatusLine:
    """A line on the terminal that says how far a command has got."""

    def __init__(self, status: "RichStatus") -> None:
        self._status = status

    def __call__(self, deployment: str, count: int) -> None:
        from lgcompat.report.terminal import styled

        self._status.update(styled(f"Asking {quoted(deployment)}: {count:,} threads"))

    def bar(self, done: int, total: int) -> None:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        row = Table.grid(padding=(0, 1))
        row.add_row("Rehearsing", ProgressBar(total, done, width=30), f"{done:,} of {total:,}")
        self._status.update(row)


@contextmanager
def progress(first: str = "Reading the graphs") -> Iterator[StatusLine | None]:
    """A spinner on stderr, if that is a terminal. Yields the gate's `Options.progress`."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status(first) as status:
        yield StatusLine(status)
