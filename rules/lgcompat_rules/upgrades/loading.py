"""Which stored classes a serializer brings back as themselves, and not as their raw data."""

from __future__ import annotations

import re
from collections.abc import Iterable

from lgcompat_rules.model.runtime import Serializer
from lgcompat_rules.model.schema import Type
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.validation import parts
from lgcompat_rules.upgrades.maybe import Maybe, every, some
from lgcompat_rules.upgrades.versions import CHECKPOINT, Installed

# What needs no place on an allow-list. A test compares it with the installed release.
ALWAYS_ALLOWED = re.compile(
    r"datetime:(datetime|date|time|timedelta|timezone)|uuid:UUID|decimal:Decimal|re:compile"
    r"|builtins:(frozen)?set|collections:deque|zoneinfo:ZoneInfo"
    r"|ipaddress:IPv[46](Address|Interface|Network)|pathlib(\._local)?:(Posix|Windows)?Path"
    r"|langchain_core\.messages\.\w+:\w+Message(Chunk)?|langchain_core\.documents\.base:Document"
    r"|langgraph\.types:(Send|TimeoutPolicy|Interrupt|Command|StateSnapshot|PregelTask|Overwrite)"
    r"|langgraph\.store\.base:(Item|GetOp)"
)
_MESSAGE_OR_DOCUMENT = re.compile(r"lang[\w.]+:(\w+Message(Chunk)?|Document)")
# In JSON these are made by a method, which later releases refuse to call.
BY_METHOD = frozenset({"datetime:datetime", "builtins:bytes", "builtins:bytearray"})


def loads_msgpack(ref: str, serializer: Serializer, installed: Installed, declared: Maybe) -> Maybe:
    """`declared` says whether the graph's schemas name the class."""
    if serializer.msgpack is None or ALWAYS_ALLOWED.fullmatch(ref):
        return True
    by_schema = every((serializer.strict, declared, installed.meets("langgraph>=1.0.10")))
    return some(
        (is_listed(ref, serializer.msgpack), by_schema, installed.meets(f"{CHECKPOINT}<4.0.1"))
    )


def loads_json(lc: int, ref: str, serializer: Serializer, installed: Installed) -> Maybe:
    """`lc` is 1 for LangChain's own form of an object, and 2 for any other."""
    if lc == 1:  # it is stored under an older path than the one that must be listed
        name = ref.rpartition(":")[2]
        listed = serializer.json is None or any(r.endswith(f":{name}") for r in serializer.json)
        safe = bool(_MESSAGE_OR_DOCUMENT.fullmatch(ref))
        return listed or safe or installed.meets(f"{CHECKPOINT}<4.4.1")
    listed = serializer.json is None or is_listed(ref, serializer.json)
    safe_again = every(
        (bool(ALWAYS_ALLOWED.fullmatch(ref)), installed.meets(f"{CHECKPOINT}>=4.0.3"))
    )
    allowed = some((listed, safe_again, installed.meets(f"{CHECKPOINT}<3")))
    return every((allowed, ref not in BY_METHOD or installed.meets(f"{CHECKPOINT}<4.1.1")))


def is_listed(ref: str, entries: Iterable[str]) -> bool:
    """An entry with a leading dot is a class itself, whatever package it is imported through.

    One with no module is a library's class.
    """
    return any(
        entry in (ref, ref[ref.find(":") :])
        or (entry.startswith(".") and _is_same_class(ref, entry[1:]))
        for entry in entries
    )


def _is_same_class(stored: str, defined: str) -> bool:
    """The Agent Server names a graph's own module after its path, with `__` for each slash."""
    longer, shorter = sorted((f".{stored.replace('__', '.')}", f".{defined}"), key=len)[::-1]
    return longer.endswith(shorter)


class DeclaredClasses:
    """The classes that LangGraph finds in some graphs' schemas, and allows in strict mode."""

    def __init__(self, graphs: Iterable[GraphIndex]) -> None:
        self._refs: set[str] = set()
        self._foreign: set[str] = set()
        self._whole = True
        for graph in graphs:
            shape = graph.shape
            schemas = [shape.state, *(node.input for node in shape.nodes.values())]
            schemas += (router.input for router in shape.routers)
            roots = [Type("class", ref=ref) for ref in schemas if ref]
            self._whole &= shape.kind != "entrypoint" and shape.complete
            for root in (*roots, *(key.type for key in shape.keys.values())):
                for part in parts(root, graph.classes):
                    self._add(part, graph)

    def _add(self, part: Type, graph: GraphIndex) -> None:
        known = graph.classes.get(part.ref) if part.name == "class" else None
        if known and known.kind in ("pydantic", "dataclass", "enum"):
            self._refs.add(f".{known.ref}")
        elif part.name == "foreign":
            self._foreign.add(part.ref.rpartition(".")[2])
        self._whole &= part.name != "unresolved" and (known is None or known.complete)

    def has(self, ref: str) -> Maybe:
        if is_listed(ref, self._refs) or ref.rpartition(":")[2] in self._foreign:
            return True
        return False if self._whole else None
