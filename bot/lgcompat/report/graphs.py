"""What the reader found, as a tree, as JSON and as a Mermaid flowchart."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import NamedTuple

from lgcompat.report.data import VERSION, dumped
from lgcompat.report.mermaid import box, ids, label
from lgcompat.report.terminal import BLANK, Line, styled
from lgcompat.report.wording import counted
from lgcompat_rules.model.body import Ask, Constant, Op, Return, RunGraph, RunTask
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import (
    END,
    EVERY_NODE,
    START,
    Doubt,
    Graph,
    Key,
    Node,
    Reading,
    Shape,
    Unread,
)

MAX_SUBGRAPH_DEPTH = 4

_NOTHING = Shape("graph", {}, {})


class TreeItem(NamedTuple):
    sentence: str
    children: tuple["TreeItem", ...] = ()
    style: str = ""


class Arrow(NamedTuple):
    source: str
    target: str
    conditional: bool


def graphs_as_json(reading: Reading) -> str:
    graphs = [_described(graph) for graph in reading.graphs.values()]
    left_out = [{"graph": name, "reason": reason} for name, reason in reading.left_out.items()]
    unexplained = sorted(reading.unexplained)
    return dumped(
        {"version": VERSION, "graphs": graphs, "left_out": left_out, "unexplained": unexplained}
    )


def _described(graph: Graph) -> dict[str, object]:
    unread: list[Doubt | Unread] = [graph.shape] if isinstance(graph.shape, Unread) else []
    shape = graph.shape if isinstance(graph.shape, Shape) else _NOTHING
    return {
        "id": graph.id,
        "entry": graph.entry,
        "kind": None if unread else shape.kind,
        "complete": shape.complete and not unread,
        "nodes": [_member(node) for node in shape.nodes.values()],
        "keys": [_member(key) | {"channel": key.channel} for key in shape.keys.values()],
        "edges": [arrow._asdict() for arrow in _arrows(shape)],
        "doubts": [
            {
                "reason": doubt.reason,
                "remedy": doubt.remedy,
                "place": doubt.place and str(doubt.place),
            }
            for doubt in unread or list(shape.doubts)
        ],
        "notes": graph.notes,
    }


def _member(member: Node | Key) -> dict[str, object]:
    return {
        "name": member.name,
        "certain": member.certain,
        "tier": member.mark and member.mark.tier,
        "path": member.place and member.place.path,
        "line": member.place and member.place.line,
    }


def graphs_as_tree(reading: Reading) -> Iterator[Line]:
    for n, graph in enumerate(reading.graphs.values()):
        if n:
            yield BLANK
        yield Line(styled(graph.id, "bold") + styled(f"  {graph.entry}", "dim"))
        notes = (TreeItem(note, style="dim") for note in graph.notes)
        if isinstance(graph.shape, Unread):
            yield from _drawn((_doubt("Not read", graph.shape), *notes), "")
        else:
            yield from _drawn((*_branches(graph.shape, 0), *notes), "")
    if reading.left_out:
        yield BLANK
    for name, reason in reading.left_out.items():
        yield Line(styled(f"Left out {quoted(name)}: {reason}.", "dim"))


def _drawn(branches: tuple[TreeItem, ...], indent: str) -> Iterator[Line]:
    for n, branch in enumerate(branches, 1):
        fork, stem = ("└── ", "    ") if n == len(branches) else ("├── ", "│   ")
        yield Line(styled(branch.sentence, branch.style), indent + fork, wraps=False)
        yield from _drawn(branch.children, indent + stem)


def _branches(shape: Shape, depth: int) -> Iterator[TreeItem]:
    onward: dict[str, list[Arrow]] = {}
    for arrow in _arrows(shape):
        onward.setdefault(arrow.source, []).append(arrow)
    nodes = (_node(shape, node, onward.get(name, []), depth) for name, node in shape.nodes.items())
    start = TreeItem("start" + _leads_to(onward.get(START, [])))
    yield TreeItem(counted(len(shape.nodes), "node"), (start, *nodes), "bold")
    if shape.keys:
        yield TreeItem(
            counted(len(shape.keys), "key"), tuple(map(_key, shape.keys.values())), "bold"
        )
    yield from dict.fromkeys(_doubt(f"Unsure of its {doubt.part}", doubt) for doubt in shape.doubts)


def _doubt(heading: str, doubt: Doubt | Unread) -> TreeItem:
    place = f" ({doubt.place})" if doubt.place else ""
    return TreeItem(f"{heading}{place}: {doubt.reason}", (TreeItem(doubt.remedy),), "yellow")


def _node(shape: Shape, node: Node, onward: list[Arrow], depth: int) -> TreeItem:
    parts = list(_parts(node.body))
    remarks = {
        "interrupts": bool(node.approvals) or any(isinstance(part, Ask) for part in parts),
        "breakpoint before": bool({node.name, EVERY_NODE} & shape.interrupt_before),
        "breakpoint after": bool({node.name, EVERY_NODE} & shape.interrupt_after),
        "deferred": node.defer,
    }
    children = [TreeItem(f"tool {quoted(tool)}") for tool in node.tools]
    for part in parts:
        if isinstance(part, RunTask):
            children.append(TreeItem(f"task {quoted(part.name)}"))
        elif isinstance(part, RunGraph):
            inside = _branches(part.graph, depth + 1) if depth < MAX_SUBGRAPH_DEPTH else ()
            children.append(TreeItem("subgraph", tuple(inside)))
    said = [remark for remark, holds in remarks.items() if holds]
    return TreeItem(_named(node, said) + _leads_to(onward), tuple(children))


def _key(key: Key) -> TreeItem:
    channel = f"reducer {key.reducer}".strip() if key.channel == "reducer" else key.channel
    return TreeItem(_named(key, [] if channel == "plain" else [channel]))


def _named(member: Node | Key, remarks: list[str]) -> str:
    remarks += [member.mark.tier] if member.mark else []
    remarks += [] if member.certain else ["only in some configurations"]
    return quoted(member.name) + (f" ({', '.join(remarks)})" if remarks else "")


def _leads_to(arrows: list[Arrow]) -> str:
    def names(conditional: bool) -> list[str]:
        targets = (arrow.target for arrow in arrows if arrow.conditional == conditional)
        return ["end" if target == END else quoted(target) for target in targets]

    ways = ", ".join(filter(None, [*names(False), " or ".join(names(True))]))
    return f" → {ways}" if ways else ""


def graphs_as_mermaid(reading: Reading) -> str:
    lines = ["flowchart TD"]
    for n, graph in enumerate(reading.graphs.values()):
        shape = graph.shape if isinstance(graph.shape, Shape) else _NOTHING
        arrows = _arrows(shape)
        known = ids([START, *shape.nodes, *(name for a in arrows for name in a[:2])], f"g{n}n")
        remark = ", not read" if shape is _NOTHING else "" if shape.complete else ", incomplete"
        lines.append(f'  subgraph g{n}["{label(graph.id)}{remark}"]')
        lines += (f"    {box(id, name)}" for name, id in known.items())
        for source, target, conditional in arrows:
            lines.append(f"    {known[source]} {'-.->' if conditional else '-->'} {known[target]}")
        lines.append("  end")
    return "\n".join(lines) + "\n"


def _arrows(shape: Shape) -> list[Arrow]:
    arrows = [Arrow(edge.source, edge.target, bool(edge.only_if)) for edge in shape.edges]
    arrows += (Arrow(source, join.target, False) for join in shape.joins for source in join.sources)
    for router in shape.routers:
        results = tuple(part for part in _parts(router.body) if isinstance(part, Return))
        targets = router.targets.values() if router.targets else _mentioned(shape, results)
        arrows += (Arrow(router.source, target, True) for target in targets)
    for node in shape.nodes.values():
        parts = _parts(node.body)
        gotos = tuple(p.args[0] for p in parts if isinstance(p, Op) and p.name == "command")
        targets = [*node.destinations, *_mentioned(shape, gotos)]
        arrows += (Arrow(node.name, target, True) for target in targets)
    return list(dict.fromkeys(arrows))


def _mentioned(shape: Shape, code: object) -> list[str]:
    constants = (part.value for part in _parts(code) if isinstance(part, Constant))
    return [str(name) for name in constants if name == END or name in shape.nodes]


def _parts(code: object) -> Iterator[object]:
    """Every step and term of a body, short of its subgraphs' insides."""
    pending = [code]
    while pending:
        part = pending.pop()
        if isinstance(part, tuple):
            pending += reversed(part)
        elif is_dataclass(part) and not isinstance(part, Shape):
            yield part
            pending += (getattr(part, field.name) for field in reversed(fields(part)))
