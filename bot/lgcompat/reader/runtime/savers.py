"""Every saver that some files can make: often far from the graph, as in a server's startup."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import libcst as cst

from lgcompat.reader.files import Unreadable
from lgcompat.reader.memory import remembered
from lgcompat.reader.python import imports, statements
from lgcompat.reader.python.finder import Finder
from lgcompat.reader.python.guards import ALWAYS, Guard
from lgcompat.reader.python.interpreter import Effort, Interpreter, Library
from lgcompat.reader.python.language import Python
from lgcompat.reader.python.scopes import Scope, Site
from lgcompat.reader.python.source import Sources
from lgcompat.reader.python.syntax import fingerprint, mentions, walk
from lgcompat.reader.python.values import (
    MISSING,
    NONE,
    Builtin,
    Call,
    Either,
    External,
    Lazy,
    Model,
    Native,
    Unknown,
    Value,
    either,
)
from lgcompat.reader.runtime import serializers
from lgcompat.reader.runtime.serializers import Serializers, SerializerValue
from lgcompat.reader.runtime.settings import Environment
from lgcompat_rules.model.runtime import Saver, Serializer

_KINDS = {
    f"{prefix}{name}Saver": kind
    for prefix in ("", "Async")
    for name, kind in {
        "Postgres": "postgres",
        "ShallowPostgres": "shallow-postgres",
        "Sqlite": "sqlite",
        "MongoDB": "mongodb",
        "Redis": "redis",
        "ShallowRedis": "shallow-redis",
    }.items()
} | dict.fromkeys(("PyMySQLSaver", "AIOMySQLSaver", "AsyncMySaver"), "mysql")
_MONGODB = {
    "db_name": "checkpointing_db",
    "checkpoint_collection_name": "checkpoints",
    "writes_collection_name": "checkpoint_writes",
}
_SERIALIZERS = frozenset({"JsonPlusSerializer", "EncryptedSerializer"})
_MAKERS = _SERIALIZERS | _KINDS.keys()
_CHANGES = frozenset({"setup", "serde", "with_allowlist"})  # what is done to a made saver
_MAX_PARTS = 500

_SETUP = re.compile(r"(?im)^[^#\n]*(saver|checkpointer)\w*(\(\))?\.setup\(")
_USES_SAVER = re.compile(r"checkpointer\s*=|\.a?(invoke|stream)")


@dataclass(eq=False)
class SaverValue(Native):
    kind: str
    given: Call
    born: Guard
    serde: Value
    setups: list[tuple[Guard, Site]] = field(default_factory=list)

    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        if name == "setup":
            return Builtin(self._setup, self)
        if name == "with_allowlist":
            return Builtin(self._widen, self)
        if name in ("__enter__", "__aenter__"):
            return Builtin(lambda py, call: self, self)
        return self.serde if name == "serde" else super().attribute(py, name, site)

    def _setup(self, py: Interpreter, call: Call) -> Value:
        self.setups.append((py.path.given(self.born), call.site))
        return NONE

    def _widen(self, py: Interpreter, call: Call) -> Value:
        self.serde = serializers.widened(py, call, self.serde)
        return self

    def assign(self, py: Interpreter, name: str, value: Value, site: Site) -> None:
        if name == "serde":
            self.serde = either(py.path.given(self.born), value, self.serde)

    def parts(self) -> tuple[object, ...]:
        return self.kind, self.given


class _ExitStack(Native):
    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        if name in ("enter_context", "enter_async_context"):
            return Builtin(lambda py, call: statements.enter(py, call.get(0), call.site), self)
        return super().attribute(py, name, site)


def _construct(kind: str, py: Interpreter, call: Call) -> Value:
    serde = call.get(2 if kind.endswith("postgres") else None, "serde")
    py.made.append(saver := SaverValue(kind, call, py.path, serde))
    return saver


def _connect(py: Interpreter, call: Call) -> Value:
    node = call.site.node
    owner = node.func if isinstance(node, cst.Call) else None
    cls = (
        py.force(py.evaluate(owner.value, call.site.scope))
        if isinstance(owner, cst.Attribute)
        else None
    )
    kind = _KINDS.get(cls.name.rpartition(".")[2]) if isinstance(cls, External) else None
    return _construct(kind, py, call) if kind else Unknown((call,), call.site)


_MODELS: dict[str, Model] = {
    **{f"langgraph.{name}": partial(_construct, kind) for name, kind in _KINDS.items()},
    "langgraph.from_conn_string": _connect,
    "contextlib.ExitStack": lambda py, call: _ExitStack(),
    "contextlib.AsyncExitStack": lambda py, call: _ExitStack(),
    **serializers.MODELS,
}
_LIBRARY = Library(_MODELS, {}, frozenset(), re.compile(r"(?i)saver|serde|serializer|checkpoint"))


def read(
    sources: Sources, roots: Sequence[str], paths: Sequence[str], env: Environment
) -> list[Saver]:
    py = Python(sources, Finder(sources.files, roots, frozenset({"langgraph"})), _LIBRARY, Effort())
    unread: list[str] = []
    scopes: list[Scope] = []
    for path in paths:
        try:
            scopes += filter(None, [imports.load(py, py.finder.at(path))])
        except Unreadable:
            unread.append(sources.files.blob(path))
    _catch_up(py)
    # A function that makes a serializer may hand it to the one that makes the saver.
    for words in _SERIALIZERS, _MAKERS:
        for scope in scopes:
            with suppress(Unreadable):
                _run_the_rest(py, scope, words)
    unread += (
        fingerprint(node) for s in scopes for node in _not_run(py, s.source.tree, _SERIALIZERS)
    )
    may_set_up = any(scope.source.has(_SETUP) for scope in scopes)
    found = list(_described(py, Serializers(py, env), scopes, may_set_up))
    if not unread:
        return found
    digest = py.digest(*sorted(unread))
    found = found or [Saver("")]
    return [
        replace(s, serializer=replace(s.serializer, unread=s.serializer.unread + digest))
        for s in found
    ]


def _catch_up(py: Interpreter) -> None:
    """Makes the calls that waited for another file, where they do something to a saver."""
    for lazy in py.put_off:
        used = mentions(lazy.site.node) if lazy.site else None
        if used and (used.attributes & _CHANGES or used.names & _MAKERS):
            with suppress(Unreadable), py.fresh_allowance():
                py.force(lazy)


def _not_run(py: Interpreter, node: cst.CSTNode, words: frozenset[str]) -> list[cst.Call]:
    """The calls of these classes, or of their own methods, that have made nothing yet."""
    if words.isdisjoint(mentions(node).names | mentions(node).attributes):
        return []
    made = {v.given.site.node for v in py.made if isinstance(v, SaverValue | SerializerValue)}
    return [
        call
        for call in walk(node)
        if isinstance(call, cst.Call) and call not in made and not isinstance(call.func, cst.Call)
        if words & (mentions(call.func).names | mentions(call.func).attributes)
    ]


def _run_the_rest(py: Interpreter, scope: Scope, words: frozenset[str]) -> None:
    """Calls each function as an unknown caller might, and runs what is kept for `__main__`."""
    for node in scope.source.tree.body:
        site = Site(node, scope)
        anything = Call([], {}, site, Unknown(("arguments",), site))
        if not _not_run(py, node, words):
            continue
        with py.under(ALWAYS), py.fresh_allowance():
            if isinstance(node, cst.If) and "__main__" in mentions(node.test).strings:
                py.execute(node.body, scope)
            elif isinstance(node, cst.FunctionDef):
                py.force(py.call(py.lookup(node.name.value, scope), anything))
            elif isinstance(node, cst.ClassDef):
                instance = py.force(py.call(py.lookup(node.name.value, scope), anything))
                for method in node.body.body:
                    if isinstance(method, cst.FunctionDef) and _not_run(py, method, words):
                        py.force(py.call(py.attribute(instance, method.name.value, site), anything))
        _catch_up(py)


def _described(
    py: Interpreter, serializers: Serializers, scopes: Sequence[Scope], may_set_up: bool
) -> Iterator[Saver]:
    savers = [value for value in py.made if isinstance(value, SaverValue)]
    made = {saver.kind for saver in savers}
    for kind, site in _named(py, scopes):
        if kind not in made:  # by code that could not be followed
            savers.append(SaverValue(kind, Call([], {}, site), ALWAYS, MISSING))
    own = [serializers.of(_given(saver.serde), saver.given.site) for saver in savers]
    # One that no saver was seen to take may still reach any of them.
    loose: list[Serializer] = []
    for value in reversed([value for value in py.made if isinstance(value, SerializerValue)]):
        loose += [] if value.used else serializers.of(value, value.given.site)
    for saver, alternatives in zip(savers, own, strict=True):
        sets_up = _sets_up(saver) or (None if may_set_up or saver.setups else False)
        for serializer in (*alternatives, *loose):
            place = saver.given.site.place
            yield Saver(saver.kind, serializer, sets_up, _collections(py, saver), place)
    yield from (Saver("", serializer) for serializer in loose if not savers)


def _named(py: Interpreter, scopes: Sequence[Scope]) -> Iterator[tuple[str, Site]]:
    """The kinds of saver that some code subclasses, or calls where it was not run."""
    for scope in scopes:
        tree = scope.source.tree
        bases = (b.value for c in tree.body if isinstance(c, cst.ClassDef) for b in c.bases)
        for node in (*bases, *(call.func for call in _not_run(py, tree, frozenset(_KINDS)))):
            words = mentions(node).names | mentions(node).attributes
            yield from ((_KINDS[w], Site(node, scope)) for w in sorted(words & _KINDS.keys()))


def _given(serde: Value) -> Value:
    """What an unknown caller passes is the default, or a serializer that is made somewhere else."""
    if isinstance(serde, Either):
        return either(serde.when, _given(serde.then), _given(serde.otherwise))
    from_caller = type(serde) is Unknown and any(
        isinstance(part, Unknown) and part.parts == ("arguments",) for part in (serde, *serde.parts)
    )
    return MISSING if from_caller else serde


def _sets_up(saver: SaverValue) -> bool:
    """Whether it surely does. A script that only imports the saver may never be run.

    A test of what the saver was made from, such as its URL, holds wherever it has a database.
    """
    made_from, home = _made_from(saver.given), saver.given.site.scope.source
    return any(
        all(id(_asked_about(subject)) in made_from for subject in when.subjects())
        for when, site in saver.setups
        if site.scope.source is home or site.scope.source.has(_USES_SAVER)
    )


def _asked_about(question: object) -> object:
    return question.parts[0] if isinstance(question, Unknown) and question.parts else question


def _made_from(call: Call) -> set[int]:
    found: set[int] = set()
    waiting: list[object] = [call]
    while waiting and len(found) < _MAX_PARTS:
        if id(part := waiting.pop()) not in found:
            found.add(id(part))
            match part:
                case Call():
                    waiting += part.values()
                case Unknown():
                    waiting += part.parts
                case Either():
                    waiting += (part.then, part.otherwise, *part.when.subjects())
                case Lazy():
                    waiting.append(part.value)
    return found


def _collections(py: Interpreter, saver: SaverValue) -> tuple[str, ...]:
    if saver.kind != "mongodb":
        return ()
    given = (saver.given.get(position, name) for position, name in enumerate(_MONGODB, 1))
    return tuple(
        default if value is MISSING else py.text(value) or ""
        for value, default in zip(given, _MONGODB.values(), strict=True)
    )


@remembered
def may_handle(text: bytes) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in (b"saver", b"checkpointer", b"serde"))


@remembered
def may_make(text: bytes) -> bool:
    return may_handle(text) and any(maker.encode() in text for maker in _MAKERS)


def may_change(text: bytes) -> bool:
    return any(change in text for change in (b".setup(", b".serde", b".with_allowlist("))
