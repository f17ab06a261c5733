from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Join
from lgcompat_rules.model.thread import Needs
from lgcompat_rules.simulate.forecast import survivor
from lgcompat_rules.simulate.position import Position, Work


def changes(transition: Transition) -> Iterator[Change]:
    base, head = transition.base, transition.head
    for node in base.shape.nodes:
        now = transition.renames.get(node, node)
        before, after = base.joins_into[node], head.joins_into[now]
        if now not in head.shape.nodes or _channels(before) == _channels(after):
            continue
        reordered = {frozenset(j.sources) for j in before} == {frozenset(j.sources) for j in after}
        name = quoted(now)
        fix = (
            f"Keep {quoted(node)} and its edges as they were, and lead the new ones to a new node."
        )
        yield Change(
            subject=node,
            message=f"{name} now waits for {_sources(after)}; it waited for {_sources(before)}.",
            consequence=f"A thread would lose count of the branches that have reached {name}, "
            "and never run it, or be asked again what it has answered.",
            fix="Keep the sources in their old order." if reordered and now == node else fix,
            judge=partial(_judge, transition, node),
            place=(after[0] if after else head.shape.nodes[now]).place,
            needs=Needs(keys=transition.deciding_keys, past=True),
            replacement="" if now == node else now,
            inflow=node in base.reachable,
            fallback=now != node,
        )


def _channels(joins: Sequence[Join]) -> list[str]:
    return sorted(join.channel for join in joins)


def _sources(joins: Sequence[Join]) -> str:
    return " or ".join(" and ".join(map(quoted, j.sources)) for j in joins) or "no join"


def _judge(transition: Transition, node: str, context: ThreadContext) -> Iterator[Harm]:
    for position, _ in context.at(transition):
        if position.finished:
            continue
        if not position.waits_known:
            yield Harm("skipped", certain=False)
            continue
        now = transition.renames.get(node, node)
        for work in position.works:
            if work.node == node and not work.sent and now == node:
                yield from _reidentified(work, position, transition)
        futures = context.futures(transition, position)
        # Its work may have moved to a new name, with the old one kept beside it.
        heirs = {((new,), "") for new, old in transition.origins.items() if old == node}
        expected = (node,), ""
        base, head, fresh = futures.base, futures.head, futures.fresh
        if expected in base.may and heirs & fresh.may and not heirs & head.may:
            yield Harm("skipped")
        elif expected in base.must and heirs & set(fresh.must) and not heirs & set(head.must):
            yield Harm("skipped", certain=False)


def _reidentified(work: Work, position: Position, transition: Transition) -> Iterator[Harm]:
    """A task's id covers all of its node's triggers, so what it has saved is no longer found."""
    if survivor(work, position, transition.head) is None:
        yield Harm("skipped" if work.open else "lost")
        return
    saved = work.state == "paused" or work.answers or work.inner or work.calls
    if saved if work.open else transition.base.summaries[work.node].side_effects:
        yield Harm("repeated")


RULE = Rule(
    name="join-changed",
    summary="The sources of a join are added, removed, renamed or reordered.",
    breaks="A join stores the branches that have arrived under a name made of its sources, in "
    "their written order. Any change starts a new, empty join that the branches which already "
    "ran will never fill, so the run ends early with no error. It also changes the id of the "
    "node's task, so a thread paused there forgets its answers.",
    example="""\
-builder.add_edge(["credit", "legal"], "sign")
+builder.add_edge(["legal", "credit"], "sign")""",
    safe_way="Never reorder the list. To change its members, keep the old join and its node, and "
    "send new threads through new nodes into a new join.",
    changes=changes,
    effect="skipped",
)
