"""The plan of a migration: what each old name becomes. Reading it gives the line of any mistake."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path

from lgcompat.errors import Refusal
from lgcompat.policy.document import MAX_BYTES, InvalidPolicy, KeyPath, PolicyDocument
from lgcompat.policy.values import suggestion
from lgcompat_rules.model.finding import quoted

RENAMES = ("nodes", "keys", "joins", "tasks")
FUNCTIONS = ("convert", "fill", "payloads", "answers", "results")

# From a name to a name or a function. None leaves it open: a thread that needs it is refused.
Entries = Mapping[str, str | None]

_REF = r"[^\s:]+:[^\W\d][\w.]*"
_FORMS = {
    "joins": (r".+:.+", "write its sources and its target, as in `credit+legal:sign`."),
    "drop": ("always|if-empty", "write `always` or `if-empty`."),
    "classes": (_REF, "write a module and a class, as in `app.models:Address`."),
    **dict.fromkeys(FUNCTIONS, (_REF, "write a file and a function, as in `moves.py:to_cents`.")),
}


@dataclass(frozen=True)
class GraphPlan:
    """For one graph or subgraph. Functions are listed under the names that head uses."""

    nodes: Entries = field(default_factory=dict)
    keys: Entries = field(default_factory=dict)
    joins: Entries = field(default_factory=dict)
    tasks: Entries = field(default_factory=dict)
    drop: Entries = field(default_factory=dict)
    convert: Entries = field(default_factory=dict)  # by key
    fill: Entries = field(default_factory=dict)  # by key
    payloads: Entries = field(default_factory=dict)  # by the node that they are sent to
    answers: Entries = field(default_factory=dict)  # by the node or task that asked
    results: Entries = field(default_factory=dict)  # by task


@dataclass(frozen=True)
class Plan:
    id: str
    # By a graph's id, and then the nodes that lead to a subgraph, as base names them.
    graphs: Mapping[tuple[str, ...], GraphPlan]
    classes: Entries
    where: Callable[[KeyPath], str] = field(compare=False)  # "plan.yml:12"

    @property
    def graph_ids(self) -> list[str]:
        return [path[0] for path in self.graphs if not path[1:]]

    def entries(self, *parts: str) -> Iterator[tuple[tuple[str, ...], str, str, str | None]]:
        """Each with its graph's path, its part, its name and its value."""
        for path, graph in self.graphs.items():
            for part in parts:
                yield from ((path, part, name, to) for name, to in getattr(graph, part).items())

    def mistake(self, path: tuple[str, ...], *keys: str, cause: str) -> Refusal:
        within = [step for node in path[1:] for step in ("subgraphs", node)]
        top = ("graphs", path[0], *within) if path else ()
        return Refusal(f"{self.where((*top, *keys))}: {cause}")


def read_plan(file: Path) -> Plan:
    try:
        with file.open("rb") as stream:
            document = PolicyDocument(stream.read(MAX_BYTES + 1))
        return _plan(document, lambda path: quoted(f"{file}:{document.line(path)}"))
    except OSError as error:
        advice = "`lgcompat migrate --draft FILE` writes one"
        raise Refusal(f"{quoted(file)} cannot be read ({error.strerror}): {advice}.") from None
    except InvalidPolicy as invalid:
        cause = invalid.message.replace("The policy", "The plan")
        raise Refusal(f"{quoted(f'{file}:{invalid.line}')}: {cause}") from None


def _plan(document: PolicyDocument, where: Callable[[KeyPath], str]) -> Plan:
    top = _mapping(document, (), document.data, ("version", "id", "graphs", "classes"))
    if top.get("version", "1") not in ("1", "1.0"):
        cause = "This lgcompat reads plans of version `1`; a later one needs an upgrade."
        raise InvalidPolicy(document.line(("version",)), cause)
    if not isinstance(id := top.get("id"), str) or not re.fullmatch(r"[\w. -]{1,100}", id):
        cause = "The plan needs an `id` that no other migration has, such as `2027-01-31-review`."
        raise InvalidPolicy(document.line(("id",)), cause)
    graphs = {
        path: graph
        for name, given in _mapping(document, ("graphs",), top.get("graphs")).items()
        for path, graph in _graphs(document, ("graphs", name), (name,), given)
    }
    if not graphs:
        cause = "The plan names no graph: list those whose threads move under `graphs`."
        raise InvalidPolicy(document.line(("graphs",)), cause)
    return Plan(id, graphs, _entries(document, ("classes",), top.get("classes")), where)


def _graphs(
    document: PolicyDocument, at: KeyPath, path: tuple[str, ...], given: object
) -> Iterator[tuple[tuple[str, ...], GraphPlan]]:
    known = [each.name for each in fields(GraphPlan)]
    parts = _mapping(document, at, given, (*known, "subgraphs"))
    yield path, GraphPlan(*(_entries(document, (*at, part), parts.get(part)) for part in known))
    for node, inner in _mapping(document, (*at, "subgraphs"), parts.get("subgraphs")).items():
        yield from _graphs(document, (*at, "subgraphs", node), (*path, node), inner)


def _mapping(
    document: PolicyDocument, at: KeyPath, given: object, known: tuple[str, ...] = ()
) -> dict[str, object]:
    if not isinstance(given, dict | None):
        what = quoted(at[-1]) if at else "The plan"
        raise InvalidPolicy(document.line(at), f"{what} must hold `name: value` lines.")
    for key in given or {}:
        if known and key not in known:
            cause = f"Unknown key {quoted(key)}: {suggestion(key, known)}"
            raise InvalidPolicy(document.line((*at, key)), cause)
    return given or {}


def _entries(document: PolicyDocument, at: KeyPath, given: object) -> Entries:
    part, found = str(at[-1]), dict[str, str | None]()
    form, advice = _FORMS.get(part, (".+", "write one name, or nothing to leave it open."))
    entries = _mapping(document, at, given)
    for name, value in entries.items():
        line = document.line((*at, name))
        if value is not None and not (isinstance(value, str) and re.fullmatch(form, value)):
            raise InvalidPolicy(line, f"{quoted(name)} cannot be {quoted(value)}: {advice}")
        if part in (*RENAMES, "classes"):
            if part in _FORMS and not re.fullmatch(form, name):
                raise InvalidPolicy(line, f"{quoted(name)} is not valid here: {advice}")
            if value and value != name and entries.get(value, value) != value:
                raise InvalidPolicy(
                    line,
                    f"{quoted(value)} is both a new name and an old one, so a second run could "
                    "not tell a moved thread from another. Rename in two migrations.",
                )
        found[name] = value
    return found
