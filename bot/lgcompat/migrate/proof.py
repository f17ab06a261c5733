"""A move is proved when the moved copy resumes as the original does, in every scenario tried."""

from dataclasses import dataclass, replace

from lgcompat.deployments import layout
from lgcompat.deployments.checkpoints.export import ThreadRows, WriteRow
from lgcompat.gate.moved import code_digest
from lgcompat.migrate.moves import GraphMover, Move
from lgcompat.migrate.record import Origin
from lgcompat.migrate.versions import Versions
from lgcompat.rehearse.trial import Experience, Outcome, Trial
from lgcompat.rehearse.wording import wording_of

_FAKES = (
    "Install fakes with `rehearsal.setup` in the policy, or give answers that base takes under "
    "`rehearsal.answers`."
)
_BRIDGE = (
    "First deploy code that reads both forms, as `lgcompat fix` writes it, or stop the workers "
    "and use `--offline`."
)


@dataclass
class Prover:
    """For one graph."""

    mover: GraphMover
    live: bool  # base goes on running, so it must be able to resume a moved thread too
    experience: Experience
    origin: Origin

    async def objection(self, move: Move) -> str:
        """Why it is not proved, or else ""."""
        mover = self.mover
        rows, moved = _original(move).plain(), move.moved.plain()
        keys = {
            old: new
            for path, _, old, new in mover.plan.entries("keys")
            if new and path[0] == mover.graph
        }
        trial = Trial(mover.base, mover.head, mover.graph, rows, moved, keys, self.experience)
        if failed := _shortfall(
            await trial.run(), "Complete the plan, or keep the old code for it."
        ):
            return f"Its move could not be proved: {failed}"
        if self.live and (
            failed := _shortfall(await replace(trial, head=mover.base, keys={}).run(), _BRIDGE)
        ):
            return f"Once moved, the live code could not be shown to resume it: {failed}"
        return ""


async def prover_for(mover: GraphMover, versions: Versions, live: bool) -> Prover:
    experience = Experience(wording=await wording_of(versions.base, versions.head))
    digest = "" if live else code_digest(versions.sides.head.graphs[mover.graph])
    return Prover(mover, live, experience, Origin(mover.plan.id, mover.graph, digest))


def _shortfall(outcome: Outcome, advice: str) -> str:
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
