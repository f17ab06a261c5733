"""Which of a project's classes a thread can store, and where a thread holds them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from lgcompat_rules.model.schema import ANY, Class, Type
from lgcompat_rules.model.shape import START
from lgcompat_rules.model.thread import HIDDEN, Instance
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.validation import Classes, parts
from lgcompat_rules.simulate.values import ListValue, OneOf, RecordValue, Value

MAX_DEPTH = 40
EXCHANGED = ""  # stands for payloads, `@task` results and an entrypoint's values


def holders(graph: GraphIndex) -> dict[str, set[str]]:
    """By class, the keys that can hold it: by their declared type, or by what nodes write."""
    found: dict[str, set[str]] = {}

    def note(key: str, declared: Type) -> None:
        for part in parts(declared, graph.classes):
            known = graph.classes.get(part.ref) if part.name == "class" else None
            if known and known.kind != "typeddict":
                found.setdefault(known.ref, set()).add(key)

    for key in graph.shape.keys.values():
        note(key.name, key.type)
    for summary in graph.summaries.values():
        made = [item for outcome, _ in summary.outcomes for item in outcome.update.items()]
        made += [(EXCHANGED, t.payload) for way, _ in summary.ways for t in way if t.sent]
        made += [(EXCHANGED, result) for result in summary.run.results.values()]
        if graph.shape.kind == "entrypoint":
            made = [
                (EXCHANGED, v)
                for v in (*summary.run.results.values(), *(r for r, _ in summary.run.returns))
            ]
        for key_name, value in made:
            for ref in (
                _refs(value, graph.classes) if key_name in (EXCHANGED, *graph.shape.keys) else ()
            ):
                note(key_name, Type("class", ref=ref))
        if summary.node.name in graph.sent_to and summary.node.name != START:
            note(EXCHANGED, Type("class", ref=summary.node.input or graph.shape.state))
    return found


def _refs(value: Value, classes: Classes, depth: int = 6) -> Iterator[str]:
    if isinstance(value, RecordValue) and value.ref:
        yield value.ref
    if isinstance(value, str | int) and not isinstance(value, bool):
        # A body spells an enum's member as its value.
        enums = (known for known in classes.values() if not known.scalar)
        yield from (known.ref for known in enums if any(value == v for _, v in known.members))
    inner = (
        value.fields.values()
        if isinstance(value, RecordValue)
        else value.items
        if isinstance(value, ListValue)
        else value.options
        if isinstance(value, OneOf)
        else ()
    )
    for part in inner if depth else ():
        yield from _refs(part, classes, depth - 1)


def is_stored_as(ref: str, known: Class) -> bool:
    """The Agent Server names a graph's own module after its path, with `__` for each slash."""
    module, _, name = ref.partition(":")
    spelt = "." + module.replace("__", ".")
    return name == known.name and spelt.endswith("." + known.ref.partition(":")[0])


def instances(
    value: object, declared: Type, wanted: Class, classes: Classes, plain_json: bool
) -> Iterator[tuple[object, bool | None]]:
    """The data of each object of one class within a value, and how it is stored.

    True: under its own name. False: as plain data inside a pydantic model, which revives it.
    None: the store does not show which.
    """

    def visit(
        item: object, kind: Type, nested: bool, depth: int
    ) -> Iterator[tuple[object, bool | None]]:
        if item is None:
            return
        if item is HIDDEN or not depth:
            if any(part.ref == wanted.ref for part in parts(kind, classes)):
                yield HIDDEN, None
            return
        for option in kind.args if kind.name == "union" else (kind,):
            known = classes.get(option.ref) if option.name == "class" else None
            data, typed = item, known if known and known.kind == "typeddict" else None
            if isinstance(item, Instance):
                data = item.data
                typed = next((c for c in (known, wanted) if c and is_stored_as(item.ref, c)), None)
                typed = typed or classes.get(item.ref)
                if typed is wanted:
                    yield data, not (nested and wanted.kind == "enum")
            elif known and not typed and (nested or plain_json) and _could_be(item, known):
                typed = known
                if known is wanted:
                    yield data, False if nested else None
            within = nested or (typed is not None and typed.kind == "pydantic")
            if isinstance(data, dict):
                types = {field.name: field.type for field in typed.fields} if typed else {}
                default = option.args[1] if option.name == "dict" and option.args else ANY
                for name, part in data.items():
                    yield from visit(part, types.get(name, default), within, depth - 1)
            elif isinstance(data, list | set | frozenset | deque):
                for part in data:
                    yield from visit(part, (option.args or (ANY,))[0], within, depth - 1)

    return visit(value, declared, False, MAX_DEPTH)


def _could_be(item: object, known: Class) -> bool:
    if known.kind == "enum":
        return any(item == value for _, value in known.members)
    return isinstance(item, dict | list if known.kind == "namedtuple" else dict)
