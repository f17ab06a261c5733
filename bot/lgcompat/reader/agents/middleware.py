"""One middleware, whether it is the library's, a subclass or a decorated function."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from lgcompat.reader.agents.draft import Draft, key_of
from lgcompat.reader.agents.releases import (
    FACTORIES,
    FILES_ONLY_WITH_STATE_BACKEND,
    HOOKS,
    MIDDLEWARE,
    WRAPPERS,
    Channel,
    Hook,
)
from lgcompat.reader.bodies.wrapped import function_name
from lgcompat.reader.bodies.wrappers import ApprovalCondition
from lgcompat.reader.graphs.offers import Offers
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import find, lineage
from lgcompat.reader.python.containers import is_exact
from lgcompat.reader.python.guards import ALWAYS, NEVER, Guard
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.values import MISSING, NONE, Call, Model, Value
from lgcompat_rules.model.body import Body
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Approval, Key, Option

_EVERY_JUMP = ("end", "tools", "model")
_MIXINS = ("typing", "abc", "builtins")
# The argument that tells several of one kind apart, as in `PIIMiddleware[email]`.
_QUALIFIERS = {"PIIMiddleware": (0, "pii_type"), "ToolCallLimitMiddleware": (None, "tool_name")}
# Options that are modelled, or that bear on what a model is asked and not on what is stored.
_ACCOUNTED_FOR = re.compile(
    r"interrupt_on|allowed_decisions|when|subagents|pii_type|tool_name|tools?$|store$"
    r"|model|prompt|description|message|limit|max_|min_|retr|delay|backoff|jitter|timeout"
    r"|trigger|keep|token|ttl|strategy|exit_behavior|on_failure|apply_to|edits|always_include"
)


@dataclass
class HookCode:
    action: Value = MISSING  # the project's function; MISSING for the library's
    jumps: tuple[str, ...] = ()


@dataclass
class Middleware:
    name: str
    when: Guard = ALWAYS
    hooks: dict[str, HookCode] = field(default_factory=dict)
    keys: list[tuple[Key, Guard]] = field(default_factory=list)  # the library's
    state: Value = MISSING  # the project's `state_schema`, which takes their place
    named_tools: dict[str, Body | None] = field(default_factory=dict)  # the library's
    tools: Value = MISSING
    approvals: dict[str, Approval] = field(default_factory=dict)
    offers: Offers = field(default_factory=Offers)  # when each of those approvals holds
    options: dict[str, str] = field(default_factory=dict)  # by digest, those that are not modelled

    def described_options(self, place: Place) -> list[Option]:
        nodes = frozenset(f"{self.name}.{hook}" for hook in self.hooks)
        keys, tools = frozenset(key.name for key, _ in self.keys), frozenset(self.named_tools)
        options = self.options.items()
        return [Option(self.name, *option, nodes, keys, tools, place) for option in options]


class Decorated(v.Native):
    """What `@before_model` and its kin make of a function."""

    def __init__(self, hook: str, function: Value, options: Mapping[str, Value]) -> None:
        self.hook = hook
        self.function = function
        self.options = options

    def parts(self) -> tuple[object, ...]:
        return (self.hook, self.function, *self.options, *self.options.values())


def read_all(draft: Draft, listed: Value) -> list[Middleware]:
    py = draft.py
    members = [
        (when, value)
        for guard, option in py.options(listed)
        if option is not MISSING and option != NONE
        for item in py.items(option, draft.site)
        for then, value in py.options(item.value)
        if (when := guard & item.when & then) is not NEVER and value != NONE
    ]
    instances = (value for _, value in members if isinstance(value, v.InstanceValue))
    draft.middleware_classes.update(base for each in instances for base in lineage(py, each.cls))
    found: dict[str, Middleware] = {}
    for when, value in members:
        with py.under(py.path & when):
            middleware = _read(draft, value)
        if middleware is None:
            draft.doubt("nodes", value, "a middleware")
            continue
        offers, middleware.offers, middleware.when = middleware.offers, Offers(), when
        first = found.setdefault(middleware.name, middleware)
        first.offers.include(offers, when)
        if first is not middleware:  # names are unique, so these exclude each other
            first.when |= when
            first.approvals |= middleware.approvals
        if draft.reader.bodies and first is not middleware:
            _take_code(py, first, middleware)
    return list(found.values())


def _take_code(py: Interpreter, first: Middleware, other: Middleware) -> None:
    """Where the other one runs in its place, and does something else."""
    for hook, code in other.hooks.items():
        known = first.hooks.setdefault(hook, code)
        if not any(_are_alike(py, option, code.action) for _, option in py.options(known.action)):
            known.action = v.either(other.when, code.action, known.action)


def _are_alike(py: Interpreter, hook: Value, other: Value) -> bool:
    """Copies of a middleware that differ only in their state's schema behave alike."""
    hook, other = py.force(hook), py.force(other)
    if not (isinstance(hook, v.Bound) and isinstance(other, v.Bound)):
        return hook == other
    if hook.function != other.function:
        return False
    ours, theirs = _settings(hook), _settings(other)
    return ours == theirs or py.built_digest(ours) == py.built_digest(theirs)


def _settings(hook: v.Bound) -> dict[str, Value]:
    given = getattr(hook.receiver, "attributes", {})
    return {name: value for name, value in given.items() if name != "state_schema"}


def _read(draft: Draft, value: Value) -> Middleware | None:
    match value:
        case Decorated():
            return _decorated(draft, value)
        case v.InstanceValue():
            return _subclassed(draft, value)
        case v.Made():
            package, _, name = value.maker.key.partition(".")
            if (name := FACTORIES.get(name, name)) in MIDDLEWARE.get(package, ()):
                return builtin(draft, package, name, value.call)
    return None


def builtin(draft: Draft, package: str, kind: str, call: Call, name: str = "") -> Middleware:
    draft.rely_on(package)
    middleware = Middleware(name or kind)
    for fact in draft.versions.current(package, MIDDLEWARE[package][kind]):
        if isinstance(fact, Hook):
            middleware.hooks[fact.name] = HookCode(jumps=fact.jumps)
        elif isinstance(fact, Channel):
            middleware.keys.append((key_of(fact), _holds(draft, fact.name, call)))
        else:
            middleware.named_tools[fact.name] = None
    if kind in _QUALIFIERS and draft.given(qualifier := call.get(*_QUALIFIERS[kind])) is not NEVER:
        middleware.name += f"[{_text(draft, qualifier)}]"
    if kind == "HumanInTheLoopMiddleware":
        middleware.approvals = _approvals(draft, call.get(0, "interrupt_on"), middleware.offers)
    if draft.reader.bodies and (middleware.keys or middleware.named_tools or middleware.approvals):
        given = ((key, value) for key, value in call.kwargs.items() if value is not MISSING)
        unmodelled = ((key, value) for key, value in given if not _ACCOUNTED_FOR.search(key))
        # The one with no name says that the middleware is there, whatever it is given.
        middleware.options = {"": ""} | {key: draft.py.digest(value) for key, value in unmodelled}
    return middleware


def _holds(draft: Draft, key: str, call: Call) -> Guard:
    if key == "files" and draft.versions.match("deepagents", FILES_ONLY_WITH_STATE_BACKEND):
        return _keeps_files_in_state(draft, call.get(None, "backend"))
    if key == "tool_search_loaded" and draft.py.text(call.get(None, "loading")) == "native":
        return NEVER
    return ALWAYS


def _keeps_files_in_state(draft: Draft, backend: Value) -> Guard:
    py = draft.py
    when = NEVER
    for guard, option in py.options(backend):
        made = option.inner if isinstance(option, v.InstanceValue) else option
        kind = made.maker.key if isinstance(made, v.Made) else ""
        if option in (MISSING, NONE) or kind == "deepagents.StateBackend":
            when |= guard
        elif isinstance(made, v.Made) and kind == "deepagents.CompositeBackend":
            routes = [item.value for _, item in py.entries(made.call.get(1, "routes"), draft.site)]
            for inner in (made.call.get(0, "default"), *routes):
                when |= guard & _keeps_files_in_state(draft, inner)
        elif type(option) is v.Unknown:
            when |= guard & py.truth(py.attribute(option, "in_state", draft.site))
    return when


def _text(draft: Draft, name: Value) -> str:
    text = draft.py.text(name)
    if text is None:
        draft.doubt("nodes", draft.py.force(name), "a middleware's name")
    return text or "?"


def _approvals(draft: Draft, rules: Value, offers: Offers) -> dict[str, Approval]:
    py, site = draft.py, draft.site
    approvals: dict[str, Approval] = {}
    for when, table in py.options(rules):
        for key, rule in py.entries(table, site) if table not in (MISSING, NONE) else ():
            tool, needed = py.text(key), py.truth(rule.value)
            is_sure = rule.when is ALWAYS and (needed is ALWAYS or needed is NEVER)
            if tool is None or not is_sure:
                cause = v.Unknown((key, rule.value, rule.when), getattr(key, "site", None))
                draft.doubt("tools", cause, "an approval rule")
            if tool is not None and needed is not NEVER:
                approvals[tool] = _approval(draft, tool, py.force(rule.value))
                offers.add(tool, when, str(approvals[tool].decisions))
    return approvals


def _approval(draft: Draft, tool: str, rule: Value) -> Approval:
    py = draft.py
    given: Mapping[str | None, Value] = {}
    if isinstance(rule, v.Made):  # InterruptOnConfig(...)
        given = dict(rule.call.kwargs.items())
    elif isinstance(rule, v.Table):
        given = {py.text(key): item.value for key, item in py.entries(rule, draft.site)}
    for name, value in given.items():
        if name not in ("allowed_decisions", "when", "description"):
            draft.doubt("tools", py.force(value), f"the option `{name}` of an approval rule")
    when = given.get("when", NONE)
    body = (
        None
        if py.force(when) == NONE
        else draft.reader.body(ApprovalCondition(when, tool), "node", draft.site)
    )
    return Approval(_decisions(draft, given.get("allowed_decisions", MISSING)), body)


def _decisions(draft: Draft, listed: Value) -> tuple[str, ...]:
    py = draft.py
    if listed is MISSING:
        return ()
    items = py.items(listed, draft.site)
    decisions = [py.text(item.value) for item in items]
    if None in decisions or not is_exact(items):
        draft.doubt("tools", py.force(listed), "an approval rule")
        return ()
    return tuple(sorted(filter(None, decisions)))


def _decorated(draft: Draft, made: Decorated) -> Middleware | None:
    py, options = draft.py, made.options
    if draft.given(options.get("name", MISSING)) is not NEVER:
        name: str | None = _text(draft, options["name"])
    else:
        name = function_name(py, made.function)
    if name is None:
        return None
    jumps = _jumps(draft, options.get("can_jump_to", _configured_jumps(py, made.function)))
    # A dynamic prompt wraps the model too, but is given no handler to call it with.
    wraps = {"wrap_model_call": HookCode()} if made.hook == "dynamic_prompt" else {}
    return Middleware(
        name,
        hooks=wraps | {made.hook: HookCode(made.function, jumps)},
        state=options.get("state_schema", MISSING),
        tools=options.get("tools", MISSING),
    )


def _subclassed(draft: Draft, instance: v.InstanceValue) -> Middleware | None:
    py, cls, site = draft.py, instance.cls, draft.site
    middleware = Middleware(cls.name)
    for base in lineage(py, cls):
        package, _, kind = base.key.partition(".") if isinstance(base, v.External) else ("", "", "")
        if kind in MIDDLEWARE.get(package, ()) and kind != "AgentMiddleware":
            inner = instance.inner
            call = inner.call if isinstance(inner, v.Made) else Call([], {}, site)
            middleware = builtin(draft, package, kind, call, cls.name)
            break
        if not (isinstance(base, v.ClassValue) or kind == "AgentMiddleware" or package in _MIXINS):
            draft.doubt("nodes", base, f"a base class of `{cls.name}`")

    def own(name: str) -> Value:
        defined = name in instance.attributes or find(py, cls, name) is not MISSING
        return py.attribute(instance, name, site) if defined else MISSING

    if own("name") is not MISSING:
        middleware.name = _text(draft, own("name"))
    middleware.state = own("state_schema")
    middleware.tools = own("tools")
    for hook in (*HOOKS, *WRAPPERS):
        # A hook is overridden only on the class, and a server runs its async form.
        forms = [name for name in (f"a{hook}", hook) if find(py, cls, name) is not MISSING]
        if forms:
            declared = (_configured_jumps(py, find(py, cls, form)) for form in reversed(forms))
            jumps = _jumps(draft, next((j for j in declared if j is not MISSING), MISSING))
            middleware.hooks[hook] = HookCode(py.attribute(instance, forms[0], site), jumps)
    return middleware


def _configured_jumps(py: Interpreter, function: Value) -> Value:
    function = py.force(function)
    if not isinstance(function, v.Function):
        return MISSING
    for decorator in function.decorators:
        if isinstance(decorator, v.Made) and decorator.maker.key == "langchain.hook_config":
            return decorator.call.get(None, "can_jump_to")
    return _configured_jumps(py, function.wrapped) if function.wrapped else MISSING


def _jumps(draft: Draft, listed: Value) -> tuple[str, ...]:
    if draft.given(listed) is NEVER:
        return ()
    names = [draft.py.text(item.value) for item in draft.py.items(listed, draft.site)]
    return _EVERY_JUMP if None in names else tuple(filter(None, names))


def _decorator(hook: str, py: Interpreter, call: Call) -> Value:
    function = call.get(0, "func")
    if function is MISSING:
        return v.Builtin(
            lambda _, inner: Decorated(hook, inner.get(0), call.kwargs), *call.values()
        )
    return Decorated(hook, function, call.kwargs)


MODELS: Mapping[str, Model] = {
    f"langchain.{hook}": partial(_decorator, hook) for hook in (*HOOKS, *WRAPPERS, "dynamic_prompt")
}
