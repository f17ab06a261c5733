"""A move is proved when the moved copy resumes as the original does, in every scenario tried."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from lgcompat.deployments import layout
from lgcompat.deployments.checkpoints.export import ThreadRows, WriteRow
from lgcompat.gate.findings import may_block
from lgcompat.gate.moved import code_digest
from lgcompat.migrate.draft import is_planned
from lgcompat.migrate.moves import GraphMover, Move
from lgcompat.migrate.versions import Versions
from lgcompat.rehearse.settling import SHOWN_BY_A_RUN
from lgcompat.rehearse.trial import Experience, Trial, TrialResult
from lgcompat.rehearse.wording import wording_of

_FAKES = (
    "Install fakes with `rehearsal.setup` in the policy, or give answers that base takes under "
    "`rehearsal.answers`."
)
_BRIDGE = (
    "First deploy code that reads both forms, as `lgcompat fix` writes it, or stop the workers "
    "and use `--offline`."
)


class MoveProof(NamedTuple):
    objection: str = ""  # why the move is not proved
    proved_for: str = ""  # see `MoveRecord`


@dataclass
class Prover:
    """For one graph."""

    mover: GraphMover
    live: bool  # base goes on running, so it must be able to resume a moved thread too
    experience: Experience
    head: str  # its `code_digest`
    unplanned: frozenset[str]  # the rules of the breaking changes that the plan does not deal with

    async def prove(self, move: Move) -> MoveProof:
        mover = self.mover
        rows, moved = _original(move).plain(), move.moved.plain()
        keys = {
            old: new
            for path, _, old, new in mover.plan.entries("keys")
            if new and path[0] == mover.graph
        }
        trial = Trial(mover.base, mover.head, mover.graph, rows, moved, keys, self.experience)
        outcome = await replace(trial, doubted=bool(self.unplanned)).run()
        if failed := _shortfall(outcome, "Complete the plan, or keep the old code for it."):
            return MoveProof(f"Its move could not be proved: {failed}")
        if not self.live:
            # Another change may lie on a way that no run took, so the rules must still judge it.
            shown = SHOWN_BY_A_RUN if outcome.exhaustive else frozenset()
            return MoveProof(proved_for=self.head if self.unplanned <= shown else "")
        failed = _shortfall(await replace(trial, head=mover.base, keys={}).run(), _BRIDGE)
        return MoveProof(failed and f"Once moved, the live code may not resume it: {failed}")


async def prover_for(mover: GraphMover, versions: Versions, live: bool) -> Prover:
    wording = await wording_of(versions.base, versions.head)
    experience = Experience(versions.policy.rehearsal.answers, wording)
    diffs = (diff for diff in versions.sides.diffs if diff.transition.graph == mover.graph)
    concerns = (c for diff in diffs for c in diff.concerns if may_block(c, versions.policy))
    unplanned = frozenset(c.rule for c in concerns if not is_planned(c, mover.plan))
    head = code_digest(versions.sides.head.graphs[mover.graph])
    return Prover(mover, live, experience, head, unplanned)


def _shortfall(outcome: TrialResult, advice: str) -> str:
    if outcome.kind == "agrees" and outcome.complete:
        return ""
    reason = outcome.reason or "some of its runs could not be compared"
    return f"{reason}. {advice if outcome.kind in ('harmed', 'differs') else _FAKES}"


def _original(move: Move) -> ThreadRows:
    """Less the used answer that a move drops, which base would hand to a later question."""

    def is_bare(write: WriteRow) -> bool:
        return (write.task, write.channel) == (layout.COMMAND_TASK, layout.RESUME)

    if any(map(is_bare, move.added.writes)):
        return move.rows
    head = move.added.checkpoints[0].parent
    kept = [write for write in move.rows.writes if write.checkpoint != head or not is_bare(write)]
    return replace(move.rows, writes=kept)
