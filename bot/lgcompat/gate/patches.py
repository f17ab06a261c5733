"""The safe edits for a change. `lgcompat fix` makes the very ones that a check shows."""

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from lgcompat.gate.findings import may_block
from lgcompat.gate.options import Options
from lgcompat.gate.sides import Sides, read_sides
from lgcompat.policy.model import Policy
from lgcompat.sources.revision import Revision

if TYPE_CHECKING:
    from lgcompat.fixes.mending import Mending


async def mend(
    base: Revision,
    head: Revision,
    sides: Sides,
    policy: Policy,
    options: Options,
    only: Collection[str] = (),
) -> "Mending":
    from lgcompat.fixes.mending import Mender

    compare = partial(read_sides, base, policy=policy, options=options)
    return await Mender(base, head, compare, partial(may_block, policy=policy)).mend(sides, only)
