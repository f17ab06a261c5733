"""`lgcompat graph`"""

import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from lgcompat.cli import options
from lgcompat.cli.failures import UNKNOWN, complain
from lgcompat_rules.model.finding import quoted


class GraphFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MERMAID = "mermaid"


def graph(
    path: options.ProjectPath = Path(),
    graph: options.Graphs = None,
    format: Annotated[
        GraphFormat, typer.Option(case_sensitive=False, help="How to show it.")
    ] = GraphFormat.TEXT,
) -> None:
    """Show the graphs as lgcompat reads them.

    Exits with 3 when there is no graph, or one cannot be read.

    \b
    Examples:
      lgcompat graph
      lgcompat graph services/agent --format mermaid
      lgcompat graph --graph refunds=app/flow.py:build_graph --format json
    """
    import asyncio

    from lgcompat.gate.sides import request_for
    from lgcompat.reader.worker import read
    from lgcompat.report import graphs, terminal
    from lgcompat.sources.local import checkout
    from lgcompat_rules.model.shape import Reading, Unread

    async def run() -> Reading:
        only, here = options.entries(graph), checkout(path)
        request = request_for(await options.valid_policy(here), here.project, only)
        shown = replace(request, bodies=format is not GraphFormat.JSON, comparable=False)
        return await read(here.revision, shown)

    with options.progress():
        reading = asyncio.run(run())
    if format is GraphFormat.JSON:
        sys.stdout.write(graphs.graphs_as_json(reading))
    elif format is GraphFormat.MERMAID:
        sys.stdout.write(graphs.graphs_as_mermaid(reading))
    else:
        terminal.show(graphs.graphs_as_tree(reading))
    if not reading.graphs:
        files = sorted(reading.unexplained)
        although = f", although {quoted(files[0])} uses LangGraph" if files else ""
        complain(
            f"No graph was found in {quoted(path.resolve())}{although}: "
            "name one with `--graph FILE:NAME`."
        )
    if not reading.graphs or any(isinstance(g.shape, Unread) for g in reading.graphs.values()):
        raise typer.Exit(UNKNOWN)
