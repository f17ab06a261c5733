from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.schema import Field
from lgcompat_rules.model.shape import Node, Signature
from lgcompat_rules.simulate.data import fields_of
from lgcompat_rules.simulate.position import task_at
from lgcompat_rules.simulate.tool_calls import needs_for_calls, open_calls
from lgcompat_rules.simulate.validation import Classes, accepts, fingerprint, includes, parts
from lgcompat_rules.simulate.values import ARGUMENTS

Arguments = Mapping[object, object]
Judge = Callable[[Arguments], Iterator[Harm]]  # of one call


def changes(transition: Transition) -> Iterator[Change]:
    base, head = transition.base, transition.head
    doubted = bool(transition.doubts("tools") and transition.new_doubts("tools"))
    homes = {tool: node for node in head.shape.nodes.values() for tool in node.tools}
    for node in base.shape.nodes.values():
        now = head.shape.nodes.get(node.name)
        for tool, body in node.tools.items():
            name, replacement = quoted(tool), ""
            home = now if now and tool in now.tools else homes.get(tool)
            moved = bool(home and now and now.tools and home is not now)
            consequence = "An open call to it would not run, even if it is approved."
            judge: Judge = lambda _: iter([Harm("skipped", not doubted)])  # noqa: E731
            place = (now or head.shape).place
            if home is None:
                message = f"The tool {name} is gone." + transition.blame_upgrade(body is None)
                fix = f"Keep {name} in the list of tools until no call to it is open."
            elif moved:
                message = f"The tool {name} is no longer run by {quoted(node.name)}."
                fix = f"Keep {name} in {quoted(node.name)} too, until no call to it waits there."
            elif edit := _Edit.between(transition, tool, node, home):
                (message, consequence, fix), judge = edit.explained(name), edit.harms
                place, replacement = edit.after.place or place, edit.renamed
            else:
                continue
            # A call that has not reached its node yet can still be routed to the tool's new one.
            earlier = (n for n in base.summaries if not moved and node.name in base.ahead([n]))
            yield Change(
                subject=tool,
                message=message,
                consequence=consequence,
                fix=fix,
                judge=partial(_judge, transition, tool, {node.name, *earlier}, judge),
                place=place,
                needs=needs_for_calls(base),
                replacement=replacement,
                inflow=True,
                doubt=doubted,
                cause=str((ARGUMENTS, tool)),
            )


class _Edit:
    """How a tool's new signature can fail a call that was made to the old one."""

    def __init__(self, transition: Transition, before: Signature, after: Signature) -> None:
        self.after, self._transition = after, transition
        self._old = old = {field.name: field for field in before.fields}
        self._new = new = {n: f for f in after.fields for n in (f.name, *f.aliases)}
        self.dropped = [] if after.takes_others else [name for name in old if name not in new]
        added = [
            field.name
            for field in after.fields
            if old.keys().isdisjoint([field.name, *field.aliases])
        ]
        self.needed = [
            n
            for n in (*added, *old)
            if n in new and new[n].required and not (n in old and old[n].required)
        ]
        self.narrowed = [n for n in old if n in new and self._takes_less(old[n], new[n])]
        self.defaults = [n for n in old if n in new and _has_other_default(old[n], new[n])]
        self.rechecked = bool(
            _checks(after, transition.head.classes) - _checks(before, transition.base.classes)
        )
        one_for_one = len(self.dropped) == len(added) == 1
        self.renamed = f"{self.dropped[0]}={added[0]}" if one_for_one else ""

    @classmethod
    def between(cls, transition: Transition, tool: str, before: Node, after: Node) -> _Edit | None:
        if tool not in before.signatures or tool not in after.signatures:
            return None
        edit = cls(transition, before.signatures[tool], after.signatures[tool])
        model = transition.head.classes.get(edit.after.model)
        if model and model.complete and (ARGUMENTS, tool) in transition.rereads:
            edit.needed = edit.narrowed = []  # each call is run through its validators instead
        arguments = edit.dropped or edit.needed or edit.narrowed or edit.defaults
        return edit if arguments or edit.rechecked else None

    def _takes_less(self, old: Field, new: Field) -> bool:
        sides = (old.type, self._transition.base.classes), (new.type, self._transition.head.classes)
        remodelled = old.type == new.type and fingerprint(*sides[0]) != fingerprint(*sides[1])
        return remodelled or not includes(new.type, old.type)

    def explained(self, tool: str) -> tuple[str, str, str]:
        """What has changed, what that does to a call, and the edit."""
        refused = "An open call that no longer fits would not run, even if it is approved."
        if not (arguments := [*self.dropped, *self.needed, *self.narrowed, *self.defaults]):
            fix = "Let the validator pass the old values, until no call is open."
            return f"The arguments of {tool} go through another validator.", refused, fix
        argument = quoted(arguments[0])
        if self.dropped:
            hint = f" (renamed to {quoted(self.renamed.partition('=')[2])}?)" * bool(self.renamed)
            return (
                f"The tool {tool} no longer takes {argument}{hint}.",
                refused if self.needed else "An open call that passes it would run without it.",
                f"Keep accepting {argument} until no call that passes it is open.",
            )
        if self.needed:
            message = f"The tool {tool} now needs the argument {argument}."
            return message, refused, f"Give {argument} a default."
        if self.narrowed:
            fix = f"Accept the old values of {argument} too, until no call is open."
            return f"The tool {tool} now accepts less for {argument}.", refused, fix
        return (
            f"The tool {tool} has another default for {argument}.",
            "An open call that leaves it out would do something else than was asked for.",
            "Change the default once no such call is open.",
        )

    def harms(self, given: Arguments) -> Iterator[Harm]:
        base, head = self._transition.base.classes, self._transition.head.classes
        if any(given.keys().isdisjoint([n, *self._new[n].aliases]) for n in self.needed):
            yield Harm("skipped", not self.after.takes_others)
        for name in (name for name in self.narrowed if name in given):
            fits = accepts(self._new[name].type, given[name], head)
            if not fits and accepts(self._old[name].type, given[name], base) is not False:
                yield Harm("skipped", certain=fits is False and not self.after.takes_others)
        passed = (self._old[name] for name in self.dropped if given.get(name) is not None)
        if any(not old.default_known or old.default != given[old.name] for old in passed):
            yield Harm("lost")
        if any(name not in given for name in self.defaults):
            yield Harm("misread", certain=False)
        if self.rechecked:
            yield Harm("skipped", certain=False)


def _checks(signature: Signature, classes: Classes) -> set[str]:
    """The validators that can refuse a call, also those of the classes among its arguments."""
    refs = {part.ref for field in signature.fields for part in parts(field.type, classes)}
    inner = (validator for ref in refs & classes.keys() for validator in classes[ref].validators)
    return {*signature.checks, *(validator.digest for validator in inner if not validator.before)}


def _has_other_default(old: Field, new: Field) -> bool:
    """`None` mostly stands for "work it out", which the body's own proof has to settle."""
    known = old.default_known and new.default_known and None not in (old.default, new.default)
    return known and old.default != new.default


def _judge(
    transition: Transition, tool: str, nodes: set[str], judge: Judge, context: ThreadContext
) -> Iterator[Harm]:
    for position, frame in context.at(transition):
        for work in (work for work in position.works if work.open and work.node in nodes):
            calls = open_calls(frame, transition.base, task_at(frame, work.index))
            if calls is None:
                yield Harm("skipped", certain=False)
            for call in (call for call in calls or () if call.name == tool):
                yield from judge(fields_of(call.args))


RULE = Rule(
    name="tool-removed",
    summary="A tool is removed, renamed or moved, or its arguments change, while calls are open.",
    breaks="The model's call is stored with the tool's name and arguments. If they no longer "
    "fit, the model gets an error message and the call never runs, whatever a person decided. An "
    "argument that the tool no longer takes is dropped with no error, so an approved refund of 5 "
    "can be paid in full.",
    example="""\
-agent = create_agent(model, tools=[restart_server, delete_volume])
+agent = create_agent(model, tools=[restart_server])""",
    safe_way="Keep the tool, and stop the model from choosing it, until no call to it is open. "
    "Give new arguments a default, and accept the old values of the others.",
    changes=changes,
    effect="skipped",
)
