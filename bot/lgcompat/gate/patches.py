"""The safe edits for a change. `lgcompat fix` makes the very ones that a check shows."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from lgcompat.gate.findings import may_block
from lgcompat.gate.options import Options
from lgcompat.gate.sides import Sides, read_sides, reader
from lgcompat.policy.model import Policy
from lgcompat.reader.request import Request
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import Finding, quoted
from lgcompat_rules.model.shape import Reading

if TYPE_CHECKING:
    from lgcompat.fixes.mending import Mending


MAX_SECONDS = 15  # that a check waits for its patch, after the scan

log = logging.getLogger(__name__)


async def mend(
    base: Revision,
    head: Revision,
    sides: Sides,
    policy: Policy,
    options: Options,
    only: Collection[str] = (),
) -> "Mending":
    from lgcompat.fixes.mending import Mender

    async def read(revision: Revision, request: Request) -> Reading:
        return sides.base if revision is base else await reader(options)(revision, request)

    compare = partial(read_sides, base, policy=policy, options=replace(options, read=read))
    return await Mender(base, head, compare, partial(may_block, policy=policy)).mend(sides, only)


@dataclass
class Patch:
    """The safe edits against one deployed revision. A verdict never fails for want of them."""

    base: Revision
    head: Revision
    sides: Sides
    policy: Policy
    options: Options
    _drafting: "asyncio.Task[tuple[Mending, str] | None] | None" = None

    def begin(self) -> None:
        """Once a thread blocks, the patch is drafted beside the rest of the scan."""
        if self.options.patches and not self._drafting:
            self._drafting = asyncio.create_task(self._draft())

    def abandon(self) -> None:
        if self._drafting:
            self._drafting.cancel()

    async def added_to(self, findings: list[Finding]) -> list[Finding]:
        """Gives the patch to each error that it mends."""
        errors = {finding.id for finding in findings if finding.level == "error"}
        if errors:
            self.begin()
        if not (errors and self._drafting):
            return findings
        done, _ = await asyncio.wait([self._drafting], timeout=MAX_SECONDS)
        if not (drafted := self._drafting.result() if done else None):
            return findings
        mending, patch = drafted
        mended = errors & mending.mended
        command = quoted(f"lgcompat fix {mending.flags}")
        how = f" Another change has no safe edit, so run {command}." if mending.left else ""
        return [
            replace(found, patch=patch, fix=found.fix + how) if found.id in mended else found
            for found in findings
        ]

    async def _draft(self) -> "tuple[Mending, str] | None":
        try:
            from lgcompat.fixes.patches import unified

            mending = await mend(self.base, self.head, self.sides, self.policy, self.options)
            return mending, (await unified(self.head, mending.files)).decode(errors="replace")
        except Exception as error:
            log.info("No patch was drafted: %s", type(error).__name__)
            return None
