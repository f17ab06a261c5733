"""The overview as a table, JSON or CSV. The last two have public fields: only add to them."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.cells import cell_len
from rich.text import Text

from lgcompat.report.data import VERSION, dumped, scan_fields
from lgcompat.report.escape import MAX_NAME, clipped, inert, printable
from lgcompat.report.overview import Overview, Sighting
from lgcompat.report.terminal import BLANK, Line, styled
from lgcompat.report.wording import counted, looked, moment, span
from lgcompat_rules.lifecycle.notices import status
from lgcompat_rules.lifecycle.standing import Standing
from lgcompat_rules.model.finding import quoted

MAX_NAMED = 3  # threads in one row of the table
COLUMNS = ("deployment", "id", "graph", "state", "nodes", "updated", "idle_seconds", "stranded")


def as_table(overview: Overview) -> Iterator[Line]:
    chosen = [thread for thread in overview.threads if thread.history is not None]
    for thread in chosen:
        yield from _story(overview, thread)
    if overview.threads and not chosen:
        yield from _aligned(list(_rows(overview)))
    for standing in overview.standings:
        yield from _standing(standing)
    for note in overview.notes:
        yield Line(styled(note), "note: ")
    for scan in overview.scans:
        yield Line(styled(looked(scan, overview.show_ids), "dim"))
    total = counted(len(overview.threads), "thread")
    yield Line(Text(f"{total}." if overview.whole else f"At least {total}.", "bold"))


def _rows(overview: Overview) -> Iterator[Sequence[str]]:
    shown = slice(0 if len(overview.scans) > 1 else 1, None if overview.show_ids else -1)
    yield ("DEPLOYMENT", "GRAPH", "NODE", "STATE", "THREADS", "OLDEST", "NEWEST", "IDS")[shown]
    for spot, threads in overview.groups().items():
        ages = (_idle(thread.updated, overview.at) for thread in (threads[0], threads[-1]))
        ids = ", ".join(thread.id for thread in threads[:MAX_NAMED])
        ids += ", …" * (len(threads) > MAX_NAMED)
        node = spot.node or ("-" if spot.state == "finished" else "?")
        graph, count = spot.graph or "?", f"{len(threads):,}"
        yield (spot.deployment, graph, node, spot.state, count, *ages, ids)[shown]


def _idle(updated: datetime | None, now: datetime) -> str:
    return span(now - updated) if updated else "?"


def _aligned(rows: Sequence[Sequence[str]], prefix: str = "") -> Iterator[Line]:
    cells = [[clipped(printable(cell), MAX_NAME) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for number, row in enumerate(cells):
        padded = (cell + " " * (widths[n] - cell_len(cell)) for n, cell in enumerate(row))
        yield Line(Text("  ".join(padded).rstrip(), "" if number else "bold"), prefix, wraps=False)
    yield BLANK


def _story(overview: Overview, thread: Sighting) -> Iterator[Line]:
    name = f"Thread {quoted(thread.id)}" if overview.show_ids else "The thread"
    graph = f" of {quoted(thread.graph)}" if thread.graph else ""
    where = f" at {', '.join(map(quoted, thread.nodes))}" if thread.nodes else ""
    idle = f", idle for {span(overview.at - thread.updated)}" if thread.updated else ""
    on = quoted(thread.deployment)
    yield Line(styled(f"{name}{graph} on {on} is {thread.state}{where}{idle}."))
    if thread.stranded:
        yield Line(styled("The code that is deployed already lacks its node or its graph."))
    steps = [
        (moment(at) if at else "?", ", ".join(nodes) or "-") for at, nodes in thread.history or ()
    ]
    yield from _aligned([("CHECKPOINT", "DUE"), *steps], "  ")


def _standing(standing: Standing) -> Iterator[Line]:
    member, name = standing.member, standing.member.name
    owner = "" if name.kind == "graph" else f" of {quoted(name.graph)}"
    place = f" ({quoted(member.marked_at)})" if member.marked_at else ""
    yield Line(styled(f"The {name}{owner} is {status(member)}{place}."))
    if standing.can_go:
        verdict = "It can go: it is old enough, no longer reached, and no thread depends on it."
        yield Line(styled(verdict, "bold green"), "  ")
    yield from (Line(styled(obstacle), "  ") for obstacle in standing.obstacles())
    if standing.visits:
        yield Line(styled(str(standing.visits)), "  ")
    yield BLANK


def as_json(overview: Overview) -> str:
    groups = overview.groups().items()
    return dumped(
        {
            "version": VERSION,
            "at": overview.at.isoformat(),
            "complete": overview.whole,
            "ids_shown": overview.show_ids,
            "notes": overview.notes,
            "deployments": [scan_fields(scan, overview.show_ids) for scan in overview.scans],
            "groups": [
                spot._asdict() | {"threads": len(threads), "oldest": _iso(threads[0].updated)}
                for spot, threads in groups
            ],
            "threads": [_fields(overview, t) | _history(t) for t in overview.threads],
            "deprecations": list(map(_deprecation, overview.standings)),
        }
    )


def _iso(at: datetime | None) -> str | None:
    return at.isoformat() if at else None


def _fields(overview: Overview, thread: Sighting) -> dict[str, object]:
    updated = thread.updated
    idle = max(0, int((overview.at - updated).total_seconds())) if updated else None
    id = thread.id if overview.show_ids else None
    values = thread.deployment, id, thread.graph, thread.state, thread.nodes, _iso(updated), idle
    return dict(zip(COLUMNS, (*values, thread.stranded), strict=True))


def _history(thread: Sighting) -> dict[str, object]:
    if thread.history is None:
        return {}
    return {"history": [{"at": _iso(at), "nodes": nodes} for at, nodes in thread.history]}


def _deprecation(standing: Standing) -> dict[str, object]:
    member, visits = standing.member, standing.visits
    mark, place = member.mark, member.marked_at
    assert mark is not None
    return {
        "kind": member.name.kind,
        "graph": member.name.graph,
        "name": member.name.inner,
        "tier": mark.tier,
        "since": mark.since and str(mark.since),
        "replacement": mark.replacement or None,
        "path": place and place.path,
        "line": place and place.line,
        "old_enough": standing.age.enough,
        "old_enough_on": standing.age.due and str(standing.age.due),
        "reached": bool(standing.reached_by),
        "threads": standing.dependents,
        "traces": visits
        and {
            "since": _iso(visits.since),
            "entries": visits.count,
            "more": visits.more,
            "last": _iso(visits.last),
        },
        "can_go": standing.can_go,
        "obstacles": list(standing.obstacles()),
    }


def as_csv(overview: Overview) -> str:
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    table.writerow(COLUMNS)
    table.writerows(map(_cell, _fields(overview, thread).values()) for thread in overview.threads)
    return inert(text.getvalue())


def _cell(value: object) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, tuple):
        value = ", ".join(value)
    if isinstance(value, bool):
        value = str(value).lower()
    text = "" if value is None else printable(str(value))
    formula = unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if formula else text
