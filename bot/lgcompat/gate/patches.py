"""The safe edits for a change. `lgcompat fix` makes the very ones that a check shows."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from lgcompat.gate.changes import Baseline, Changes
from lgcompat.gate.findings import may_block
from lgcompat.gate.options import Options
from lgcompat.gate.sides import Sides, read_sides, reader
from lgcompat.policy.model import Policy
from lgcompat.reader.request import Request
from lgcompat.report.model import Report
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


class Patches:
    """The safe edits against each live revision. A verdict never fails for want of them."""

    def __init__(self, changes: Changes, head: Revision, policy: Policy, options: Options) -> None:
        self._baselines, self._head = changes.baselines, head
        self._policy, self._options = policy, options
        self._drafts: dict[str | None, asyncio.Task[tuple[Mending, str] | None]] = {}

    def begin(self, ref: str | None) -> None:
        """Once a thread blocks, the patch is drafted beside the rest of the scan."""
        if self._options.patches and ref not in self._drafts:
            self._drafts[ref] = asyncio.create_task(self._draft(self._baselines[ref]))

    def close(self) -> None:
        for draft in self._drafts.values():
            draft.cancel()

    async def added_to(self, report: Report) -> Report:
        """Gives each patch to the errors that it mends."""
        if not self._options.patches or all(found.level != "error" for found in report.findings):
            return report
        for ref in self._baselines:
            self.begin(ref)
        await asyncio.wait(self._drafts.values(), timeout=MAX_SECONDS)
        findings = report.findings
        for draft in (self._drafts[ref] for ref in self._baselines):
            if draft.done() and (drafted := draft.result()):
                findings = tuple(_with_patch(finding, *drafted) for finding in findings)
        return replace(report, findings=findings)

    async def _draft(self, live: Baseline) -> "tuple[Mending, str] | None":
        try:
            from lgcompat.fixes.patches import unified

            mending = await mend(live.revision, self._head, live.sides, self._policy, self._options)
            return mending, (await unified(self._head, mending.files)).decode(errors="replace")
        except Exception as error:
            log.info("No patch was drafted: %s", type(error).__name__)
            return None


def _with_patch(finding: Finding, mending: "Mending", patch: str) -> Finding:
    if finding.level != "error" or finding.id not in mending.mended:
        return finding
    command = quoted(f"lgcompat fix {mending.flags}")
    how = f" Another change has no safe edit, so run {command}." if mending.left else ""
    return replace(finding, patch=patch, fix=finding.fix + how)
