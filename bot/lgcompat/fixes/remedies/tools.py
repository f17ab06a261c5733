"""A tool goes on taking a renamed argument under its old name, which no model is shown."""

from collections.abc import Iterator

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.remedies.classes import allows_none
from lgcompat.fixes.remedies.remedy import Problem, Remedy, placed
from lgcompat_rules.model import body as ir
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Node, Shape
from lgcompat_rules.obligations import Concern
from lgcompat_rules.simulate.validation import includes
from lgcompat_rules.simulate.walk import steps


def for_argument(problem: Problem) -> Iterator[Remedy]:
    tool, transition = problem.subject, problem.transition
    old, _, new = problem.concern.change.replacement.partition("=")
    before, after = (_runner(side.shape, tool) for side in (transition.base, transition.head))
    if not (new and before and after):
        return
    signature = after.signatures[tool]
    was = next(field for field in before.signatures[tool].fields if field.name == old)
    now = next(field for field in signature.fields if field.name == new)
    if not includes(now.type, was.type):
        raise Refusal(f"its type changes too, and only you can convert it for {quoted(new)}")
    edit = edits.KeepArgument(
        problem.files,
        old,
        new,
        placed(now.place),
        tuple(field.name for field in signature.fields),
        now.required,
        allows_none(now.type),
    )
    summary = f"Had {quoted(tool)} take {quoted(new)} under its old name {quoted(old)} too."
    if now.required:
        summary += f" {quoted(new)} is optional until you take that out."
    yield Remedy(summary, edit)


def takes_old_argument(concern: Concern) -> bool:
    """The concern is only that a tool now falls back on an old name, as the edit has it do."""
    tool, transition = concern.change.subject, concern.transition
    before, after = (_runner(side.shape, tool) for side in (transition.base, transition.head))
    if concern.rule != "value-unproven" or not (before and after):
        return False
    known = {field.name for field in before.signatures[tool].fields}
    arguments: dict[str, object] = {}  # by variable
    for step in steps(after.tools[tool]):
        match step:
            case ir.Assign(into, ir.Method(ir.INPUT, "get", (ir.Constant(name), _))):
                arguments[into] = name
            case ir.Branch(_, (ir.Assign(new, ir.Var(old)),), ()) if new in arguments:
                return arguments.get(old) in known and arguments[new] not in known
    return False


def _runner(shape: Shape, tool: str) -> Node | None:
    return next((node for node in shape.nodes.values() if tool in node.signatures), None)
