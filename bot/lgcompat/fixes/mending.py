"""Makes one edit after another, and keeps each only if the edited head passes the rules."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

from lgcompat.errors import Refusal
from lgcompat.fixes.benign import is_benign
from lgcompat.fixes.editing import edited_files
from lgcompat.fixes.remedies.catalog import REMEDIES
from lgcompat.fixes.remedies.remedy import Problem, Remedy
from lgcompat.sources.memory import overlaid
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import END, Reading
from lgcompat_rules.obligations import Concern, GraphDiff

_UNPROVEN = "the edit that lgcompat drafted did not pass its own check"


class Compared(Protocol):
    """What the gate makes of base and one head."""

    @property
    def base(self) -> Reading: ...
    @property
    def head(self) -> Reading: ...
    @property
    def diffs(self) -> Sequence[GraphDiff]: ...
    @property
    def unanalysed(self) -> Sequence[object]: ...


@dataclass(frozen=True)
class Mending:
    files: Mapping[str, bytes] = field(default_factory=dict)  # their new contents
    made: Mapping[str, str] = field(default_factory=dict)  # by finding: what was done for it
    mended: frozenset[str] = frozenset()  # the findings that are gone, those that follow too
    left: tuple[Concern, ...] = ()  # the changes that can still harm a thread
    reasons: Mapping[str, str] = field(default_factory=dict)  # by finding: why it has no edit

    @property
    def flags(self) -> str:
        """With which `lgcompat fix` makes these edits, though other changes are left."""
        return shlex.join(word for finding in self.made for word in ("--only", finding))


@dataclass(frozen=True)
class _Draft:
    sides: Compared
    files: Mapping[str, bytes] = field(default_factory=dict)
    made: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Mender:
    base: Revision
    head: Revision
    compare: Callable[[Revision], Awaitable[Compared]]  # base with an edited head
    may_block: Callable[[Concern], bool]
    comment: str = ""  # see `Problem.comment`
    _benign: dict[Concern, bool] = field(default_factory=dict, init=False)

    async def mend(self, sides: Compared, only: Collection[str] = ()) -> Mending:
        """`sides` are those of the two revisions. `only` names the findings to mend."""
        draft, reasons = _Draft(sides), dict[str, str]()
        original = await asyncio.to_thread(self._harmful, sides)
        for graph in dict.fromkeys(concern.transition.graph for concern in original.values()):
            # A graph's edits stand or fall together, since one alias can lead to the next.
            edited = await self._mend_graph(draft, graph, only, reasons)
            if edited is draft:
                continue
            if flaw := await asyncio.to_thread(self._flaw, draft.sides, edited.sides):
                reasons |= dict.fromkeys(edited.made.keys() - draft.made.keys(), flaw)
            else:
                draft = edited
        left = await asyncio.to_thread(self._harmful, draft.sides)
        mended = frozenset(original.keys() - left.keys())
        return Mending(draft.files, draft.made, mended, tuple(left.values()), reasons)

    def _harmful(self, sides: Compared) -> dict[str, Concern]:
        concerns = (concern for diff in sides.diffs for concern in diff.concerns)
        return {c.id: c for c in concerns if self.may_block(c) and not self._is_benign(c)}

    def _is_benign(self, concern: Concern) -> bool:
        if concern not in self._benign:
            self._benign[concern] = is_benign(concern)
        return self._benign[concern]

    async def _mend_graph(
        self, draft: _Draft, graph: str, only: Collection[str], reasons: dict[str, str]
    ) -> _Draft:
        tried: set[str] = set()

        def untried(sides: Compared) -> list[Concern]:
            harmful = self._harmful(sides)
            return [
                concern
                for rule in REMEDIES
                for id, concern in harmful.items()
                if (concern.rule, concern.transition.graph) == (rule, graph)
                if id not in tried and (id in only or not only)
            ]

        while waiting := await asyncio.to_thread(untried, draft.sides):
            tried.add(waiting[0].id)
            try:
                draft = await self._mend_one(draft, waiting[0])
            except Refusal as refusal:
                reasons[waiting[0].id] = str(refusal).rstrip(".")
        return draft

    async def _mend_one(self, draft: _Draft, concern: Concern) -> _Draft:
        today = datetime.now(UTC).date()
        problem = Problem(concern, draft.sides.base, draft.sides.head, today, self.comment)
        remedies = (remedy for source in REMEDIES[concern.rule] for remedy in source(problem))
        refusal = None
        while remedy := await asyncio.to_thread(next, remedies, None):
            try:
                head = overlaid(self.head, draft.files)
                files = {**draft.files, **await edited_files(head, self.base, remedy.edit)}
                sides = await self.compare(overlaid(self.head, files))
                if await asyncio.to_thread(self._is_mended, concern, remedy, draft.sides, sides):
                    return _Draft(sides, files, {**draft.made, concern.id: remedy.summary})
                refusal = Refusal(_UNPROVEN)
            except Refusal as error:
                refusal = error
        if refusal:
            raise refusal
        return draft

    def _is_mended(
        self, concern: Concern, remedy: Remedy, before: Compared, after: Compared
    ) -> bool:
        if not after.diffs:  # the edit has made the files what they are in base
            return not after.unanalysed
        old = concern.transition
        family = (t for diff in after.diffs for t in diff.transition.family())
        same = (t for t in family if (t.graph, t.path) == (old.graph, old.path))
        fixed = next((t for t in same if t.base.shape == old.base.shape), None)
        known = self._harmful(before).keys() - {concern.id}
        remains = any(
            (found.transition, found.change.subject) == (fixed, concern.change.subject)
            for id, found in self._harmful(after).items()
            if id not in known and (id == concern.id or found.rule not in REMEDIES)
        )
        return fixed is not None and not remains and remedy.holds(fixed)

    def _flaw(self, before: Compared, after: Compared) -> str:
        """What a graph's edits, taken together, have made worse."""
        if len(after.unanalysed) > len(before.unanalysed):
            return _UNPROVEN
        if missing := set(_loose_ends(after)) - set(_loose_ends(before)):
            return f"it leads to {quoted(min(missing))}, which is gone too"
        known = self._harmful(before)
        for id, concern in self._harmful(after).items():
            if id not in known:
                return f"the edit would leave another harm: {concern.change.message.rstrip('.')}"
        return ""


def _loose_ends(sides: Compared) -> Iterator[str]:
    for plan in (plan for diff in sides.diffs for plan in diff.transition.head.family()):
        shape = plan.shape
        named = [edge.target for edge in shape.edges]
        named += (name for router in shape.routers for name in (router.targets or {}).values())
        named += (name for node in shape.nodes.values() for name in node.destinations)
        named += (t.node for s in plan.summaries.values() for way, _ in s.ways for t in way)
        yield from (name for name in named if name != END and name not in shape.nodes)
