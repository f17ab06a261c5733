"""Reading and binding names, and the attributes of the project's objects."""

from __future__ import annotations

from dataclasses import replace

import libcst as cst

from lgcompat.reader.bodies import choices, fixed
from lgcompat.reader.bodies.lowering import InlinedCall, Lowering
from lgcompat.reader.bodies.refs import DATA, Args, Ref, one_of
from lgcompat.reader.graphs.compiled import is_graph
from lgcompat.reader.python import values as v
from lgcompat.reader.python.classes import find, lineage, namespace
from lgcompat.reader.python.scopes import Scope
from lgcompat.reader.python.values import Value
from lgcompat_rules.model.body import INJECTED, Attr, Opaque, Var

_KEYWORDS = {"None": None, "True": True, "False": False}


def read(cx: Lowering, name: str) -> Ref:
    if name in _KEYWORDS:
        return Ref(value=v.Const(_KEYWORDS[name]))
    if frame := _owner(cx, name):
        if name not in frame.locals:
            frame.locals[name] = Ref(cx.fresh())
        return _current(cx, frame.locals[name])
    return _global(cx, cx.frame.scope.module, name, cx.py.lookup(name, cx.frame.scope))


def bind(cx: Lowering, name: str, ref: Ref) -> None:
    frame = _owner(cx, name)
    if frame is None:
        _remember(cx, cx.frame.scope.module, name, ref)
    else:
        _bind(cx, frame, name, ref)


def declare(cx: Lowering, parameter: str, ref: Ref) -> None:
    _bind(cx, cx.frame, parameter, ref)


def _bind(cx: Lowering, frame: InlinedCall, name: str, ref: Ref) -> None:
    if not frame.interpreted:
        frame.scope.names[name] = choices.mirror(cx, ref)
    elif is_graph(cx.py, built := frame.scope.names.get(name, v.MISSING)):
        cx.drop(ref)
        ref = Ref(value=built)
    if name not in frame.locals and frame.outline.bindings[name] <= 1 and _stays(frame, name, ref):
        frame.locals[name] = ref
        return
    first = name not in frame.locals
    variable = frame.locals[name].term if not first else None
    if not isinstance(variable, Var):
        variable = cx.fresh()
    always = first or (frame is cx.frame and frame.nesting == 0)
    frame.locals[name] = cx.assign(variable, ref, always=always)


def _stays(frame: InlinedCall, name: str, ref: Ref) -> bool:
    """Whether a name that is bound once can stand for its value, with no variable."""
    if name in frame.outline.mutated and (ref.packed or isinstance(ref.value, v.Seq | v.Table)):
        return False
    return ref.value is not None or ref.packed is not None


def _owner(cx: Lowering, name: str) -> InlinedCall | None:
    scope: Scope | None = cx.frame.scope
    while scope:
        frame = cx.frames.get(scope)
        if frame and (name in frame.locals or name in frame.outline.bindings):
            return frame
        if not frame and scope.kind != "class" and name in scope.names:
            return None
        scope = scope.parent
    return None


def _current(cx: Lowering, ref: Ref) -> Ref:
    return cx.variables.get(ref.term.name, ref) if isinstance(ref.term, Var) else ref


def _global(cx: Lowering, module: Scope, name: str, value: Value) -> Ref:
    if name in module.source.rebound:
        return _variable(cx, module, name, value)
    return Ref(value=value)


def _variable(cx: Lowering, owner: object, name: str, value: Value) -> Ref:
    """What other runs may have changed: its first value, or any that was stored since."""
    first = cx.constants.fold(value)
    return one_of(Opaque("variable", (first.term,)), [first, cx.stored.get((owner, name), Ref())])


def _remember(cx: Lowering, owner: object, name: str, ref: Ref) -> None:
    ref = cx.dynamic(ref)
    cx.drop(Ref(Opaque("store", (ref.term,))))
    cx.stored[owner, name] = one_of(ref.term, [ref, cx.stored.get((owner, name), Ref())])


def attribute(cx: Lowering, of: Ref, name: str) -> Ref:
    if of.value is not None:
        return cx.choose(choices.alternatives(cx, of.value, lambda o: _fixed(cx, o, name)))
    if owners := [
        o for o in of.objects if isinstance(o, v.InstanceValue | v.ClassValue | v.Module)
    ]:
        return choices.dispatch(cx, of, owners, lambda owner: _fixed(cx, owner, name))
    cls = declared_class(cx, of)
    member = cx.py.force(find(cx.py, cls, name)) if cls else None
    if isinstance(member, v.Function):
        if member.binding == "property":
            return cx.inline(member, Args([of]))
        return cx.constants.fold(v.Unknown((member,), cx.site))
    if cls and name == "value" and cx.reader.types.describe(cls).kind == "enum":
        return Ref(Attr(of.term, name, cx.place), origin=DATA)
    if name == "context" and of.origin == "langgraph.runtime":  # of a `Runtime[Context]`
        return Ref(Attr(of.term, name, cx.place), origin=f"{of.origin}.{name}", hint=of.hint)
    if name == "state" and of.origin == "langgraph.runtime":  # of a `ToolRuntime`
        return Ref(INJECTED, origin=DATA)
    term = Attr(of.term, name, cx.place)
    if of.fields and name in of.fields:
        return replace(of.fields[name], term=term)
    origin = of.origin if of.origin in ("", DATA) else f"{of.origin}.{name}"
    return Ref(term, None, of.inner, of.inner, origin, field_hint(cx, of, name))


def _fixed(cx: Lowering, owner: Value, name: str) -> Ref:
    cls = owner.cls if isinstance(owner, v.InstanceValue | v.EnumMember) else owner
    if isinstance(owner, v.InstanceValue) and name in cx.made.get(owner, ()):
        return _current(cx, cx.made[owner][name])
    if isinstance(cls, v.ClassValue) and cls is not owner:
        member = cx.py.force(find(cx.py, cls, name))
        if isinstance(member, v.Function) and member.binding == "property":
            return cx.inline(member, Args([Ref(value=owner)]))
    if isinstance(owner, v.ClassValue) and name in ("model_fields", "__dataclass_fields__"):
        return fixed.field_table(cx, owner)
    value = cx.py.attribute(owner, name, cx.site)
    if isinstance(owner, v.Module) and owner.scope:
        return _global(cx, owner.scope, name, value)
    if isinstance(cls, v.ClassValue) and cx.reach.is_reassigned(cls, name):
        return _variable(cx, owner, name, value)
    return Ref(value=value)


def set_attribute(cx: Lowering, of: Ref, name: str, ref: Ref) -> None:
    if of.value is None and not of.objects:
        cx.put(Attr(of.term, name), cx.dynamic(ref))
        return
    owner = cx.py.force(of.value or of.objects[0])
    if not isinstance(owner, v.InstanceValue) or owner not in cx.made:
        _remember(cx, owner.scope if isinstance(owner, v.Module) else owner, name, ref)
        return
    attributes = cx.made[owner]
    owner.attributes[name] = choices.mirror(cx, ref)
    earlier = attributes.get(name)
    is_fixed = ref.value is not None and cx.frame.nesting == 0
    if earlier and isinstance(earlier.term, Var):
        cx.assign(earlier.term, ref)
    elif is_fixed and not cx.reach.is_reassigned(owner.cls, name):
        attributes[name] = ref
    else:
        variable = cx.fresh()
        if earlier and cx.frame.nesting:
            # The earlier value has no variable, and the path that skips this line still needs it.
            cx.learn(variable, cx.dynamic(earlier))
            attributes[name] = replace(
                cx.assign(variable, ref), term=Opaque("variable", (cx.term(earlier),))
            )
        else:
            attributes[name] = cx.assign(variable, ref, always=True)


def methods_of(cx: Lowering, cls: v.ClassValue) -> list[str]:
    bases = [base for base in lineage(cx.py, cls) if isinstance(base, v.ClassValue)]
    members = (entry for base in bases for entry in namespace(cx.py, base).names.items())
    return sorted({name for name, member in members if isinstance(member, v.Function)})


def declared_class(cx: Lowering, ref: Ref) -> v.ClassValue | None:
    """The project's class in its annotation, however deep: `Order` in `list[Order] | None`."""
    waiting = [ref.hint] if ref.hint else []
    for hint in waiting:
        hint = cx.py.force(hint)
        if isinstance(hint, v.ClassValue):
            return hint
        if isinstance(hint, v.Alias) and len(waiting) < 20:
            waiting += (hint.origin, *hint.args)
    return None


def field_hint(cx: Lowering, of: Ref, name: object) -> Value | None:
    cls = declared_class(cx, of)
    if cls is None or not isinstance(name, str):
        return of.hint
    for base in lineage(cx.py, cls):
        if isinstance(base, v.ClassValue) and namespace(cx.py, base) and name in base.declared:
            return base.declared[name].annotation
    return None


def annotated(cx: Lowering, ref: Ref, annotation: cst.Annotation | None, scope: Scope) -> Ref:
    """Gives data its declared type, which is looked at only if it is needed."""
    is_data = ref.origin in (DATA, "langgraph.runtime") and ref.value is None
    if annotation is None or not is_data or ref.hint:
        return ref
    return replace(ref, hint=cx.py.evaluate(annotation.annotation, scope))
