"""What a change does to the members that are on their way out, and how that is said."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from lgcompat_rules.change import Rule
from lgcompat_rules.lifecycle import rules
from lgcompat_rules.lifecycle.members import Member, Members
from lgcompat_rules.lifecycle.standing import Age, Standing
from lgcompat_rules.lifecycle.uses import MemberUse, uses
from lgcompat_rules.model.finding import Finding, Level, quoted
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Shape

# From a graph's id and a path of its nodes in head, to that path as base names it.
Origin = Callable[[str, tuple[str, ...]], tuple[str, ...]]


def touched(base: Members, head: Members) -> Iterator[Member]:
    """Those whose mark, code or uses the change alters."""
    for name, member in head.items():
        if member.is_leaving and (name not in base or _essence(base[name]) != _essence(member)):
            yield member


def _essence(member: Member) -> object:
    shape, name = member.owner.shape, member.name
    code = {"node": shape.nodes.get(name.own), "key": shape.keys.get(name.own), "graph": shape}
    return member.mark, code[name.kind], set(uses(member))


def new_uses(base: Members, head: Members, origin: Origin) -> Iterator[tuple[Member, MemberUse]]:
    for name, member in head.items():
        if not (member.is_leaving and member.tier == "deprecated") or name not in base:
            continue
        known = set(uses(base[name]))
        # The change that deprecates a key adds the fallbacks that read it.
        exempt = {"may route to"} if base[name].tier == "deprecated" else {"may route to", "reads"}
        for use in uses(member):
            before = replace(use, user=origin(name.graph, use.user))
            if use.verb not in exempt and use not in known and before not in known:
                yield member, use


def removed(base: Members, head: Members) -> Iterator[Member]:
    """Those that went by themselves, not along with their graph or subgraph."""
    for name, member in base.items():
        if not member.is_leaving or name in head:
            continue
        if name.holder is None:
            yield member
        elif holder := head.get(name.holder):
            graphs = holder.owner.subgraphs(holder.name.own) if name.path else [holder.owner]
            if isinstance(holder.graph.shape, Shape) and all(g.shape.complete for g in graphs):
                yield member


def status(member: Member) -> str:
    """Such as "deprecated since 2026-03-01, in favour of `approve`"."""
    mark = member.mark
    assert mark is not None
    since = f" since {mark.since}" if mark.since else ""
    replacement = f", in favour of {quoted(mark.replacement)}" if mark.replacement else ""
    return f"{'pending removal' if mark.tier == 'pending' else mark.tier}{since}{replacement}"


def announcement(member: Member) -> Finding:
    fix = "Remove it when `lgcompat threads` says that it can go."
    if member.tier == "pending":
        fix = "Mark it as deprecated once its replacement is ready."
    elif live := [use for use in uses(member) if use.live]:
        fix = f"Next, stop using it so that it can drain: {live[0]} it."
    message = f"The {member.name} is {status(member)}."
    return _finding(rules.ANNOUNCED, "notice", member, message, fix, member.marked_at)


def misuse(member: Member, use: MemberUse, place: Place | None) -> Finding:
    message = f"Now {use} the {member.name}, which is {status(member)}."
    replacement = member.mark and member.mark.replacement
    fix = f"Use {quoted(replacement)} instead." if replacement else "Do without it."
    finding = _finding(rules.USED, "warning", member, message, fix, place)
    return replace(finding, id=f"{finding.id}/{'/'.join(use.user)}")


def early_removal(member: Member, age: Age, min_age: str, head: Members) -> Finding:
    why = f"it has been deprecated on the target branch for less than {min_age}."
    fix = "Keep it until `lgcompat threads` says that it can go."
    if member.tier == "pending":
        why, fix = "it was only pending.", f"Mark it as deprecated for {min_age} first."
    elif age.unknown:
        why = f"it may have been deprecated for less than {min_age}. {age.unknown}"
    holder = head.get(member.name.holder) if member.name.holder else None
    place = None if not holder else holder.place if member.name.path else holder.owner.shape.place
    message = f"The {member.name} is removed, but {why}"
    return _finding(rules.REMOVED_EARLY, "warning", member, message, fix, place)


def release(standing: Standing) -> Finding:
    member = standing.member
    message = (
        f"The deprecated {member.name} can go: it is old enough, no longer reached, and no thread "
        f"depends on it. {standing.visits or ''}"
    )
    fix = "Remove it in a pull request of its own."
    return _finding(rules.CAN_GO, "notice", member, message.strip(), fix, member.marked_at)


def _finding(
    rule: Rule, level: Level, member: Member, message: str, fix: str, place: Place | None
) -> Finding:
    name = member.name
    id = f"{rule.name}:{name.whole}"
    return Finding(id, rule.name, level, name.graph, name.own, message, fix, place=place)
