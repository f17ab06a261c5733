"""Records what a run does. The project's rewritten code calls these hooks.

An *effect* is something done for its own sake: a printed line, a call whose result is dropped.
A *use* is any other way in which a value leaves the code: a prompt, an argument to a library.
"""

import builtins
import datetime
import operator
import random
import sys
import time
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import FrameType, ModuleType
from typing import Any

import langgraph.types
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel import Pregel

from lgcompat.rehearse.inside import channel, instrument, stand_ins
from lgcompat.rehearse.inside.plain import leaves, plain, question_text, spelled, text_of

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda a, b: a in b,
    "NotIn": lambda a, b: a not in b,
}
_FRAMEWORK = frozenset({"langgraph", "langchain", "langchain_core", "deepagents"})
_SILENT = frozenset(
    {"logging", "structlog", "loguru", "warnings", "langsmith", "opentelemetry", "dotenv"}
    | {"pydantic", "pydantic_core", "typing_extensions", "lgcompat", "asyncio", "time", "json"}
)
_SCALARS = (str, int, float)


@dataclass
class WatchedRun:
    now: float = 0.0  # the same in every run that is compared
    supplied: set[str] = field(default_factory=set)  # scalars that a person or a model gave
    holders: dict[str, set[str]] = field(default_factory=dict)  # the stored keys with each scalar
    replaced: set[str] = field(default_factory=set)  # keys that no longer hold what was stored
    answered: bool = False  # until then, the code only replays what it did before the pause
    on_compare: Callable[[Any, Any, bool], None] = lambda value, other, ordered: None
    asking: dict[str, tuple[str, int, list[str]]] = field(default_factory=dict)  # by question
    stored: Counter[str] = field(default_factory=Counter)  # by task, the answers that it had
    counts: Counter[Any] = field(default_factory=Counter)  # in this invocation of the graph
    draws: Counter[Any] = field(default_factory=Counter)
    said: set[Any] = field(default_factory=set)


run: WatchedRun | None = None
fakes = ""  # the set-up function's file, whose functions stand for the outside world


def install(watched: list[tuple[str, int]]) -> None:
    setattr(builtins, instrument.HOOKS, sys.modules[__name__])
    instrument.install(watched)
    real = langgraph.types.interrupt

    def interrupt(value: Any, *args: Any, **options: Any) -> Any:
        if run is None:
            return real(value, *args, **options)
        caller, question, position = sys._getframe(1), question_text(value), _next("interrupt")
        keys = instrument.answer_keys.get(_line_of(caller), [])
        run.asking[question] = _node(), position, keys
        once("asking", question, tuple(keys), *_line_of(caller))
        stored = position < run.stored[task()]
        answer = real(value, *args, **options)
        channel.emit("received", task(), position, question, stored)
        run.answered |= not stored
        return answer

    langgraph.types.interrupt = interrupt


def _line_of(frame: FrameType) -> tuple[str, int]:
    return frame.f_code.co_filename.removeprefix(channel.tree), frame.f_lineno


def _configurable() -> dict[str, Any]:
    return (var_child_runnable_config.get() or {}).get("configurable", {})


def _node() -> str:
    """As the rows name it: the target of a Send has no name there."""
    path = (var_child_runnable_config.get() or {}).get("metadata", {}).get("langgraph_path", ())
    while path and isinstance(path[1], tuple):  # a `@task`, within its caller
        path = path[1]
    return str(path[1]) if path and path[0] == "__pregel_pull" else ""


def task() -> str:
    return str(_configurable().get("__pregel_task_id", ""))


def _next(kind: str) -> int:
    """The position of this call among its task's."""
    assert run
    key = kind, task()
    run.counts[key] += 1
    return run.counts[key] - 1


def once(*event: Any) -> None:
    if run and event not in run.said:
        run.said.add(event)
        channel.emit(*event)


def supply(value: Any) -> None:
    if run:
        scalars = (_key(scalar) for _, scalar in leaves(plain(value)))
        run.supplied.update(filter(None, scalars))


def hold(key: str, value: Any) -> None:
    assert run
    for _, scalar in leaves(plain(value)):
        run.holders.setdefault(_key(scalar), set()).add(key)


def _key(scalar: Any) -> str:
    return spelled(scalar).strip().casefold()


def ran(path: str, line: int) -> None:
    if run:
        once("line", path, line, task(), tuple(sorted(run.replaced)))


def seen(value: Any, path: str, line: int) -> Any:
    if run and type(value) in (*_SCALARS, bool) and _key(value) in run.supplied:
        once("supplied", path, line, tuple(sorted(run.holders.get(_key(value), ()))))
    return value


def identified(value: Any) -> Any:
    once("identified")
    return value


def kept(value: Any, name: str) -> Any:
    if run:
        channel.emit("use", task(), f"{name} = {text_of(plain(value))}")
    return value


def compared(how: str, left: Any, right: Any) -> Any:
    if run:
        ordered = how[0] in "LG"
        run.on_compare(left, right, ordered)
        run.on_compare(right, left, ordered)
    return _OPERATORS[how](left, right)


def item(container: Any, key: Any) -> Any:
    if run and type(container) is dict:
        run.on_compare(key, container, False)
    return container[key]


def matched(subject: Any, constants: list[Any]) -> Any:
    if run:
        run.on_compare(subject, constants, False)
    return subject


def callee(function: Any, discarded: bool, shared: bool) -> Any:
    """What to call in place of `function`: mostly itself."""
    if run is None:
        return function
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if steady := _steady(function, owner, name):
        once("open", "the clock or chance")
        return steady
    if _is_replayed(function, owner, name):
        return partial(_replayed, function, sorted(owner.nodes) if owner else name)
    if function is print:
        return _print
    if name in ("startswith", "endswith", "get") and type(owner) in (str, dict):
        return partial(_looked_up, function, owner)
    if kind := _reported_as(function, owner, discarded, shared):
        return partial(_reported, function, kind, name if isinstance(name, str) else "")
    return function


def _steady(function: Any, owner: Any, name: object) -> Any:
    """Gives every run the same time and the same ids."""
    assert run
    now = run.now + stand_ins.waited
    if function is time.time:
        run.now += 0.001  # or a loop that polls it would never end
        return lambda: now
    if isinstance(owner, type) and issubclass(owner, datetime.date):
        if name in ("now", "today"):
            return lambda tz=None: owner.fromtimestamp(now, *filter(None, [tz]))
        if name == "utcnow":
            return lambda: datetime.datetime.utcfromtimestamp(now)
    if function is uuid.uuid4 or owner is random._inst:
        site = sys._getframe(2).f_code.co_name
        run.draws[site] += 1
        chance = random.Random(f"{site}{run.draws[site]}")
        made = partial(uuid.UUID, int=chance.getrandbits(128), version=4)
        return made if function is uuid.uuid4 else getattr(chance, str(name))
    return None


def _is_replayed(function: Any, owner: Any, name: object) -> bool:
    """A `@task` or a subgraph, whose saved result goes to whichever call has its position."""
    if isinstance(owner, Pregel):
        return name in ("invoke", "ainvoke")
    wrapped = function.func if type(function) is partial else type(function)
    return (wrapped.__module__ or "").startswith("langgraph.") and getattr(
        wrapped, "__name__", ""
    ) in ("_TaskFunction", "TaskFunction", "call")


def _replayed(function: Any, name: Any, /, *args: Any, **options: Any) -> Any:
    assert run
    kind = "subgraph" if isinstance(name, list) else "task"
    given = args[:1] if kind == "subgraph" else [args, options]
    call = text_of(plain([name, given]))
    channel.emit("call", task(), f"{kind} {_next(kind)}", call, not run.answered)
    return function(*args, **options)


def _print(*parts: Any, **options: Any) -> None:
    channel.emit("effect", task(), " ".join(map(str, parts)), *_line_of(sys._getframe(1)))


def _looked_up(function: Any, owner: Any, /, *args: Any, **options: Any) -> Any:
    if run and args:
        value, other = (owner, args[0]) if isinstance(owner, str) else (args[0], owner)
        run.on_compare(value, other, False)
    return function(*args, **options)


def _reported_as(function: Any, owner: Any, discarded: bool, shared: bool) -> str:
    bound = owner is not None and not isinstance(owner, ModuleType | type)
    module = getattr(function, "__module__", None) or (type(owner).__module__ if bound else "")
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    package = module.partition(".")[0]
    if isinstance(function, type) or package in _SILENT:
        return ""
    if file.startswith(channel.tree) and file != fakes:
        return ""
    if package in ("builtins", "collections", ""):  # a list or the like, changed in place
        return "use" if discarded and shared and bound else ""
    if package in _FRAMEWORK or (package in sys.stdlib_module_names and package != "unittest"):
        stores = "store" in module or package in ("sqlite3", "_sqlite3")
        if stores:
            once("open", "a store")
        return "effect" if discarded else "use" if stores else ""
    once("open", "a library")
    return "effect" if discarded else "use"


def _reported(function: Any, kind: str, name: str, /, *args: Any, **options: Any) -> Any:
    if args or options:
        text = f"{name}{text_of(plain([*args, *filter(None, [options])]))}"
        channel.emit(kind, task(), text, *_line_of(sys._getframe(1)))
    return function(*args, **options)
