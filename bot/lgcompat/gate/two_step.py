"""Splits a one-way change into two deploys, each of which can be rolled back.

The first is the old code with the edits that `lgcompat fix` would make for a rollback to it.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editing import edited_files
from lgcompat.fixes.mending import Mender
from lgcompat.fixes.patches import unified
from lgcompat.fixes.remedies.remedy import placed
from lgcompat.gate.findings import may_block
from lgcompat.gate.options import Options
from lgcompat.gate.sides import Sides, read_sides
from lgcompat.gate.way_back import find_one_ways
from lgcompat.policy.model import Policy
from lgcompat.reader.files import ancestors, is_under
from lgcompat.sources.memory import overlaid
from lgcompat.sources.relevance import matters
from lgcompat.sources.revision import Revision, changed_paths
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.one_way.changes import OneWay

_COMMENT = "# For the threads that the next deploy saves."
_ADDITIONS = ("node-removed", "key-removed", "class-changed")  # as a rollback sees them

Files = Mapping[str, bytes | None]  # None deletes one


class NoFirstStep(Exception):
    """Why, as a clause."""


@dataclass(frozen=True)
class TwoSteps:
    first: Files  # as edits of head
    second: bytes  # a diff from the first
    deferred: Sequence[OneWay]  # what only the second does


@dataclass(frozen=True)
class Splitter:
    base: Revision
    head: Revision
    policy: Policy
    options: Options

    async def split(self, mended: Mapping[str, bytes]) -> TwoSteps | None:
        """`mended` are the edits that make head safe. None if one deploy is enough."""
        second = overlaid(self.head, mended)
        sides = await self._sides(self.base, second)
        found = await self._one_ways(self.base, second)
        if not found:
            return None
        in_code = [each for each in found if not each.is_upgrade]
        if not in_code:
            raise NoFirstStep("no release of the library reads both forms and writes the old")
        if all(each.back.rule == "channel-changed" for each in in_code):
            first = await self._without_deltas(second, in_code)
        else:
            first = await self._old_code(second, sides, in_code)
        for old, new in (self.base, first), (first, second):
            if left := [each for each in await self._one_ways(old, new) if not each.is_upgrade]:
                raise NoFirstStep(f"{quoted(left[0].id)} would still be one-way")
        return TwoSteps(
            await _changes(self.head, first),
            await unified(first, await _changes(first, second)),
            found,
        )

    async def _sides(self, old: Revision, new: Revision) -> Sides:
        sides = await read_sides(old, new, self.policy, self.options)
        if sides.unanalysed:
            raise NoFirstStep(sides.unanalysed[0].message.rstrip("."))
        return sides

    async def _one_ways(self, old: Revision, new: Revision) -> list[OneWay]:
        return await find_one_ways(old, await self._sides(old, new), self.policy, self.options)

    async def _old_code(self, second: Revision, sides: Sides, found: list[OneWay]) -> Revision:
        """Tests and callers go back too, so that the first deploy is all of a piece."""
        graphs = (*sides.base.graphs.values(), *sides.head.graphs.values())
        reached = {path for graph in graphs for path in graph.files}
        paths = changed_paths(second, self.base)
        own = (path for path in paths if is_under(path, self.options.project))
        code = {path for path in own if matters(path) or path in reached}
        old = overlaid(second, await _changes(second, self.base, code))
        back = await self._sides(second, old)
        concerns = (concern for diff in back.diffs for concern in diff.concerns)
        wanted = {concern.id for concern in concerns if concern.rule in _ADDITIONS}
        compare, blocks = partial(self._sides, second), partial(may_block, policy=self.policy)
        mending = await Mender(second, old, compare, blocks, _COMMENT).mend(back, wanted)
        if reason := next(filter(None, (mending.reasons.get(f.back.id) for f in found)), None):
            raise NoFirstStep(reason)
        inits = (f"{folder}/__init__.py" for path in mending.files for folder in ancestors(path))
        packages = {init: b"" for init in inits if init in second.files and init not in old.files}
        return overlaid(old, {**packages, **mending.files})

    async def _without_deltas(self, second: Revision, found: list[OneWay]) -> Revision:
        """An ordinary reducer stores the whole value, and from langgraph 1.2.16 replays deltas."""
        keys = (each.back.transition.base.shape.keys[each.back.change.subject] for each in found)
        try:
            parts = {edits.StoreWhole(frozenset(), key.name, placed(key.place)) for key in keys}
            edit = edits.Together(frozenset(), tuple(parts))
            return overlaid(second, await edited_files(second, self.base, edit))
        except Refusal as refusal:
            raise NoFirstStep(str(refusal)) from None


async def _changes(old: Revision, new: Revision, paths: Set[str] | None = None) -> Files:
    """Plain files only."""

    def is_plain(path: str) -> bool:
        return all(side.files[path].kind == "file" for side in (old, new) if path in side.files)

    changed = sorted(filter(is_plain, changed_paths(old, new) if paths is None else paths))
    present = [path for path in changed if path in new.files]
    return dict.fromkeys(changed) | dict(zip(present, await new.read(present), strict=True))
