"""The safe edits for a change. `lgcompat fix` makes the very ones that a check shows."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from lgcompat.gate.findings import may_block
from lgcompat.gate.options import Options
from lgcompat.gate.sides import Sides, read_sides, reader
from lgcompat.policy.model import Policy
from lgcompat.reader.request import Request
from lgcompat.sources.revision import Revision
from lgcompat_rules.finding import Finding, quoted
from lgcompat_rules.shape import Reading

if TYPE_CHECKING:
    from lgcompat.fixes.mending import Mending


MAX_SECONDS = 15  # that a check waits for its patches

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


async def with_patches(
    findings: list[Finding],
    base: Revision,
    head: Revision,
    sides: Sides,
    policy: Policy,
    options: Options,
) -> list[Finding]:
    """Gives the patch to each error that it mends. A verdict never fails for want of one."""
    errors = {finding.id for finding in findings if finding.level == "error"}
    if not errors or not options.patches:
        return findings
    try:
        from lgcompat.fixes.patches import unified

        async with asyncio.timeout(MAX_SECONDS):
            mending = await mend(base, head, sides, policy, options)
            patch = (await unified(head, mending.files)).decode(errors="replace")
    except Exception as error:
        log.info("No patch was drafted: %s", type(error).__name__)
        return findings
    mended = errors & mending.mended
    command = f"lgcompat fix {mending.flags}"
    how = f" Another change has no safe edit, so run {quoted(command)}." if mending.left else ""
    return [
        replace(found, patch=patch, fix=found.fix + how) if found.id in mended else found
        for found in findings
    ]
