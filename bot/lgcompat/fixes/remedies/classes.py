"""A stored class stays importable and keeps its fields, and a new field gets an empty default."""

from collections.abc import Iterable, Iterator

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.remedies.remedy import Problem, Remedy, placed
from lgcompat_rules.diff.stored_classes import holders
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.schema import Class, Field, Type


def for_stored(problem: Problem) -> Iterator[Remedy]:
    base, head = problem.transition.base, problem.transition.head
    for before in (base.classes[ref] for ref in holders(base)):
        if before.name != problem.subject:
            continue
        after = head.classes.get(before.ref)
        yield from _with_fields(problem, before, after) if after else _importable(problem, before)


def _importable(problem: Problem, gone: Class) -> Iterator[Remedy]:
    successor = problem.transition.head.classes.get(problem.concern.change.replacement)
    ref, path = (successor.ref, placed(successor.place).path) if successor else ("", "")
    edit = edits.KeepClass(problem.files, placed(gone.place), gone.name, ref, path)
    module = quoted(gone.ref.partition(":")[0])
    yield Remedy(f"Kept {quoted(gone.name)} importable from {module}.", edit)


def _with_fields(problem: Problem, before: Class, after: Class) -> Iterator[Remedy]:
    old, new = ({field.name: field for field in known.fields} for known in (before, after))
    gone = [field for name, field in old.items() if name not in new]
    added = [field for name, field in new.items() if name not in old]
    if gone and added:
        raise Refusal("a field of it may have been renamed, and its value would not follow")
    if after.kind not in ("pydantic", "dataclass"):
        return
    required = [field for field in added if field.required]
    kept = (kept_field(problem, field, after, problem.mark()) for field in gone)
    if parts := (*_defaults(problem, after, required), *kept):
        names = ", ".join(quoted(field.name) for field in required or gone)
        summary = f"Kept {names} declared" if gone else f"Gave {names} an empty default"
        yield Remedy(f"{summary} in {quoted(after.name)}.", edits.Together(problem.files, parts))


def for_schema(problem: Problem) -> Iterator[Remedy]:
    """A field that the author made required stays so: only a new one gets a default."""
    base, head = problem.transition.base, problem.transition.head
    schemas = {known.ref: known for known in map(head.input_class, head.shape.nodes) if known}
    for schema in schemas.values():
        added = [f for f in schema.fields if f.required and f.name not in base.shape.keys]
        if any(problem.subject.rpartition(".")[2] == field.name for field in added):
            names = ", ".join(quoted(field.name) for field in added)
            edit = edits.Together(problem.files, _defaults(problem, schema, added))
            yield Remedy(f"Gave {names} an empty default in {quoted(schema.name)}.", edit)


def _defaults(problem: Problem, known: Class, fields: list[Field]) -> tuple[edits.Edit, ...]:
    require_order(problem, fields)
    return tuple(
        edits.GiveDefault(problem.files, field.name, placed(field.place), known.kind, _empty(field))
        for field in fields
    )


def _empty(field: Field) -> str:
    empty = empty_value(field.type)
    if empty is None:
        raise Refusal(f"only you can say what {quoted(field.name)} should be for an older thread")
    return empty


def empty_value(type: Type) -> str | None:
    """ "" for None, or the name of a collection. None when any value would be made up."""
    if allows_none(type) and type.name != "any":
        return ""
    sized = dict(type.limits).get("min_length") or (type.name == "tuple" and not type.variadic)
    return type.name if type.name in ("list", "dict", "set", "tuple") and not sized else None


def allows_none(type: Type) -> bool:
    options = type.args if type.name == "union" else (type,)
    return any(option.name in ("none", "any") for option in options)


def require_order(problem: Problem, fields: Iterable[Field]) -> None:
    """A dataclass does not import if a field with a default comes before one without."""
    places = {field.place for field in fields}
    for known in problem.transition.head.classes.values():
        changed = [field.place in places for field in known.fields]
        later = known.fields[changed.index(True) :] if True in changed else ()
        blocking = [f.name for f in later if f.required and f.place not in places]
        if blocking and known.kind == "dataclass":
            raise Refusal(f"a field with a default cannot come before {quoted(blocking[0])}")


def kept_field(
    problem: Problem, field: Field, into: Class, mark: str, beside: Field | None = None
) -> edits.KeepField:
    key = problem.transition.base.shape.keys.get(field.name)
    # A reducer starts from an empty value of the declared type, so that must stay as it is.
    widen = not allows_none(field.type) and (key is None or key.channel == "plain")
    place = placed(beside.place if beside else into.place)
    # The old name of a renamed key must show whether a thread holds it.
    keep_default = beside is None and not field.required
    return edits.KeepField(
        problem.files, field.name, placed(field.place), place, into.kind, mark, widen, keep_default
    )
