from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache, partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.runtime import Serializer
from lgcompat_rules.model.thread import HIDDEN, Instance, SaverSchema
from lgcompat_rules.simulate.validation import parts
from lgcompat_rules.upgrades.evidence import may_hold_objects
from lgcompat_rules.upgrades.holdings import EVERYTHING, Holdings, within
from lgcompat_rules.upgrades.loading import (
    ALWAYS_ALLOWED,
    DeclaredClasses,
    is_listed,
    loads_json,
    loads_msgpack,
)
from lgcompat_rules.upgrades.maybe import Maybe, agreed, every, opposite, some
from lgcompat_rules.upgrades.move import Stack, Upgrade, harm
from lgcompat_rules.upgrades.tested import SAVER_PACKAGES

_ANY_CLASS = "a.module:AnyClass"
_SCHEMAS = (None, SaverSchema("postgres"), SaverSchema("sqlite"), SaverSchema("mongodb"))
_AS_DATA = "Such an object loads as its raw data, with only a line in the log."


class _Serializers:
    """Of both sides, for one kind of store."""

    def __init__(self, move: Upgrade, schema: SaverSchema | None) -> None:
        self.move = move
        self.before, self.after = (
            [saver.serializer for saver in side.savers(schema)] for side in (move.base, move.head)
        )
        before, after = ({s.unread_lists for s in side} for side in (self.before, self.after))
        self.differs_in_lists = before != after
        self.loses_class, self._declared = cache(self._loses_class), cache(self._declared_in)

    def loses(self, has: Callable[[Serializer], Maybe]) -> Maybe:
        if set(self.before) == set(self.after):
            return False
        return every((agreed(map(has, self.before)), opposite(agreed(map(has, self.after)))))

    def _declared_in(self, nested: bool) -> list[DeclaredClasses]:
        graphs = self.move.transition.base, self.move.transition.head
        return [DeclaredClasses(graph.family() if nested else [graph]) for graph in graphs]

    def _loses_class(self, ref: str, nested: bool) -> Maybe:
        """A release can switch a setting on, and strict mode follows the graph's schemas."""

        def loads(
            side: Stack, serializers: list[Serializer], declared: DeclaredClasses
        ) -> set[Maybe]:
            return {loads_msgpack(ref, s, side.installed, declared.has(ref)) for s in serializers}

        old, new = self._declared(nested)
        if self.differs_in_lists and not ALWAYS_ALLOWED.fullmatch(ref):
            return None
        before = loads(self.move.base, self.before, old)
        after = loads(self.move.head, self.after, new)
        if before == after and set(self.before) == set(self.after):
            return False
        return every((agreed(before), opposite(agreed(after))))

    def lost_classes(self) -> list[str]:
        """Of the classes that the graph's code mentions."""
        known = self.move.transition.base.classes.values()
        stored = (c.ref for c in known if c.kind not in ("typeddict", "other"))
        return sorted({ref for ref in stored if self.loses_class(ref, False) is not False})

    def narrows_msgpack(self) -> bool:
        listed = {ref.lstrip(".") for s in self.before for ref in s.msgpack or ()}
        lost = (self.loses_class(ref, False) is not False for ref in (_ANY_CLASS, *listed))
        return any(lost) or bool(self.lost_classes())

    def loses_json(self, lc: int, ref: str) -> Maybe:
        installed = self.move.head.installed
        if self.differs_in_lists and not loads_json(lc, ref, Serializer(), installed):
            return None
        return self.loses(lambda serializer: loads_json(lc, ref, serializer, installed))

    def narrows_json(self) -> bool:
        listed = {ref.lstrip(".") for s in self.before for ref in s.json or ()}
        return any(self.loses_json(2, ref) is not False for ref in (_ANY_CLASS, *listed))

    def loses_pickle(self) -> Maybe:
        return self.loses(lambda serializer: serializer.pickle)

    def loses_cipher(self) -> Maybe:
        """Another way to name the key may still give the same key."""
        before, after = ({s.cipher for s in side} - {""} for side in (self.before, self.after))
        return some((self.loses(lambda s: bool(s.cipher)), None if before - after else False))

    def differs_unread(self) -> bool:
        return {s.unread for s in self.before} != {s.unread for s in self.after}


def _holds_unlisted(thread: Holdings, serializers: _Serializers) -> Maybe:
    if thread.schema is None:
        return _may_hold_unlisted(thread, serializers)
    if thread.any_type(lambda kind: kind.startswith("msgpack")) is False:
        return False
    classes = thread.graph.classes.values()
    models = [f".{known.ref}" for known in classes if known.kind == "pydantic"]
    own = () if thread.root.values is HIDDEN else thread.root.values.keys()
    keys = (key for graph in thread.graph.family() for key in graph.shape.keys.values())
    # A library's own DeltaChannel, whose values are not in the checkpoint, holds no class of ours.
    libraries = {key.name for key in keys if key.channel == "delta" and not key.reducer_body}

    def enters(found: Instance) -> bool:  # pydantic makes its fields again from their raw data
        return not is_listed(found.ref, models) and not found.ref.startswith("langchain_core.")

    def lost(key: str, value: object) -> Maybe:
        if value is HIDDEN and key in libraries:
            return False
        nested = key not in own and len(thread.frames) > 1
        return some(
            None if part is HIDDEN else serializers.loses_class(part.ref, nested)
            for part in within(value, enters)
            if part is HIDDEN or (isinstance(part, Instance) and part.ref != "numpy:ndarray")
        )

    return thread.any_value(lost)


def _may_hold_unlisted(thread: Holdings, serializers: _Serializers) -> Maybe:
    """An Agent Server's API drops the classes, so the declared types have to tell."""
    lost, graph = set(serializers.lost_classes()), thread.graph
    keys = {key.name: key for inner in graph.family() for key in inner.shape.keys.values()}

    def may_hold(key: str, value: object) -> Maybe:
        declared = list(parts(keys[key].type, graph.classes)) if key in keys else []
        if value is None or value in ([], {}) or "messages" in key:
            return False
        if any(part.ref in lost for part in declared):
            return None
        vague = not declared or any(
            part.name in ("any", "foreign", "unresolved")
            or (part.name in ("list", "dict", "set", "tuple") and not part.args)
            for part in declared
        )
        shaped = any(part is HIDDEN or isinstance(part, dict) for part in within(value))
        return None if vague and shaped else False

    return thread.any_value(may_hold)


def _holds_unlisted_json(thread: Holdings, serializers: _Serializers) -> Maybe:
    if thread.schema is None:
        return may_hold_objects(thread)
    return thread.any_json_class(serializers.loses_json)


def _holds_pickles(thread: Holdings, serializers: _Serializers) -> Maybe:
    pickled = thread.any_type(lambda kind: kind.startswith("pickle"))
    held = may_hold_objects(thread) if thread.schema is None else pickled
    return every((serializers.loses_pickle(), held))


def _is_encrypted(thread: Holdings, serializers: _Serializers) -> Maybe:
    encrypted = thread.any_type(lambda kind: "+" in kind)
    return every((serializers.loses_cipher(), encrypted))


@dataclass(frozen=True)
class _Setting:
    name: str
    narrows: Callable[[_Serializers], Maybe]
    hits: Callable[[Holdings, _Serializers], Maybe]
    message: str
    consequence: str
    fix: str


_SETTINGS = (
    _Setting(
        "msgpack",
        _Serializers.narrows_msgpack,
        _holds_unlisted,
        "The serializer now loads only some classes",
        _AS_DATA,
        "Add each class that threads hold to `allowed_msgpack_modules`, as `(module, name)`.",
    ),
    _Setting(
        "json",
        _Serializers.narrows_json,
        _holds_unlisted_json,
        "The serializer now loads fewer classes from rows typed `json`",
        _AS_DATA,
        "Keep each class that such rows hold in `allowed_json_modules`.",
    ),
    _Setting(
        "pickle",
        _Serializers.loses_pickle,
        _holds_pickles,
        "The serializer no longer falls back on pickle",
        "Loading a pickled row raises.",
        "Keep `pickle_fallback` until no thread holds a pickled row.",
    ),
    _Setting(
        "encryption",
        _Serializers.loses_cipher,
        _is_encrypted,
        "The serializer no longer encrypts, or not with the same key",
        "Loading an encrypted row raises.",
        "Keep the encryption and its key until every row has been rewritten.",
    ),
    _Setting(
        "custom",
        _Serializers.differs_unread,
        lambda thread, serializers: None,
        "The serializer changes in a way that lgcompat cannot follow",
        "Whether the stored rows still load can be neither shown nor ruled out.",
        "Write its settings as literals, or load some threads with it and accept this finding.",
    ),
)


def changes(transition: Transition) -> Iterator[Change]:
    if transition.path:
        return
    move = Upgrade(transition)
    by_package = {_package(schema): _Serializers(move, schema) for schema in _SCHEMAS}
    for setting in _SETTINGS:
        narrowed = {k: s for k, s in by_package.items() if setting.narrows(s) is not False}
        if narrowed:
            places = (s.place for each in narrowed.values() for s in each.after)
            yield Change(
                subject=setting.name,
                message=f"{setting.message}{_detail(setting, narrowed.values())}.",
                consequence=setting.consequence,
                fix=setting.fix,
                judge=partial(_judge, transition, setting, narrowed),
                place=next(filter(None, places), None),
                needs=EVERYTHING,
                inflow=setting.name != "json",
                speculative=True,
                on_load=True,
            )


def _detail(setting: _Setting, narrowed: Collection[_Serializers]) -> str:
    if setting.name in ("msgpack", "json") and any(each.differs_in_lists for each in narrowed):
        return ", or may: lgcompat cannot follow the list or the variable that decides it"
    lost = {ref for each in narrowed for ref in each.lost_classes()}
    names = sorted(quoted(ref.replace(":", ".")) for ref in lost)[:5]
    return f", and not {', '.join(names)}" if names and setting.name == "msgpack" else ""


def _package(schema: SaverSchema | None) -> str:
    return SAVER_PACKAGES[schema.kind] if schema else ""


def _judge(
    transition: Transition,
    setting: _Setting,
    narrowed: dict[str, _Serializers],
    context: ThreadContext,
) -> Iterator[Harm]:
    thread = Holdings(context.thread.root, transition.base)
    if serializers := narrowed.get(_package(thread.schema)):
        yield from harm("crash", setting.hits(thread, serializers))


RULE = Rule(
    name="serializer-changed",
    summary="The serializer no longer loads something that threads hold.",
    breaks="An allow-list or strict mode turns each class that it leaves out into a dict, with no "
    "error until code reads an attribute. Without the pickle fallback or the encryption, rows "
    "that were written with them raise. lgcompat reads these settings in code, in "
    "`langgraph.json` and in the env file that it names, and judges each thread by its rows.",
    example="""\
-serde = JsonPlusSerializer()
+serde = JsonPlusSerializer(allowed_msgpack_modules=[("models", "Ticket")])""",
    safe_way="List every class that threads hold. Drop a fallback or the encryption only once no "
    "row needs it. Adding either is safe.",
    changes=changes,
    effect=None,
)
