"""What became of each thread, and why. Nothing here ever holds a state value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from lgcompat_rules.model.finding import quoted

_KEEP = "Keep the old code for it, or give up on it with `give_up` in the policy."

# Why the sandbox did not compute a move, by the code that it gives. `{}` is a name.
REASONS: Mapping[str, str] = {
    "node": "It has work at {}, which is gone. Name the node that takes over under `nodes`.",
    "key": "It holds a value in {}, which is gone. Rename it under `keys`, or `drop` it `always`.",
    "join": "It waits at the join {}, which is gone. Name the one that takes over under `joins`.",
    "open": "The plan leaves {} open. Complete that line, or delete it.",
    "both": "It holds different values in {} and its new name. `drop` it `always` to keep the new.",
    "twice": "It is due at {} under both names. Wait until it has taken that step.",
    "deferred": "It waits for {}, which is no longer deferred. Wait until that has run.",
    "memory": f"The subgraph of {{}} has a memory under both names. {_KEEP}",
    "class": "It stores a {}, which head cannot import. Name its successor under `classes`.",
    "misfit": "It stores a {} that no longer fits its class. `convert` the key that holds it.",
    "function": "The function {} raised an exception on it.",
    "none": "The function {} returned `None` for a value. Return the new value.",
    "unstorable": "The function {} returned something that LangGraph cannot store.",
    "writes": "It has pending writes that match no task of base. Check that `--base` is the code "
    "that saved it, and list any `@task` that lgcompat cannot see under `tasks`.",
    "foreign": "Most of its channels are unknown to both versions, so it may be another graph's. "
    "Say which threads are this graph's under `graphs.<id>.threads` in the policy.",
    "undecodable": f"Its rows cannot be decoded: they are encrypted, pickled or corrupt. {_KEEP}",
    "format": f"It was last saved in a checkpoint format from before langgraph 0.5. {_KEEP}",
    "transcript": f"It uses a `TranscriptChannel`, whose entries cannot be moved. {_KEEP}",
}
UNFINISHED = (
    "Computing its move reached outside the sandbox or went past a limit. Keep the plan's "
    "functions quick, and free of network calls."
)
UNEXPECTED = "The sandbox returned rows that do not simply follow its latest checkpoints."
SEVERAL_GRAPHS = (
    "It could belong to any of {}. Say which threads are whose under `graphs.<id>.threads` in "
    "the policy."
)
MAYBE_NEW = (
    "It has run since this migration began, perhaps under the new code, and a function would "
    "change its values again. Make the function leave converted values as they are."
)
OVERTAKEN = (
    "A run that held no lock has written to its old checkpoint since it was moved, so an answer "
    "may be missing. Run `--undo` and then `--apply`, with every worker locking or stopped."
)
BUSY = "It kept running, or its lock stayed taken. Run this again."
REJECTED = "The database rejected its new rows, or rows with their keys exist already."
RAN_SINCE = "It has run since it was moved. To go back, migrate it with the reverse plan."
PRUNED = "Its old checkpoint has been pruned. To go back, migrate it with the reverse plan."

OutcomeKind = Literal["moved", "unchanged", "refused"]


@dataclass(frozen=True, slots=True)
class ThreadOutcome:
    id: str
    outcome: OutcomeKind
    reason: str = ""
    interrupts: Mapping[str, str] = field(default_factory=dict)  # from old ids to new
    earlier: bool = False  # an earlier run of this plan moved it


def refused(id: str, reason: str, *names: str) -> ThreadOutcome:
    text = reason.replace("{}", ", ".join(map(quoted, names)) or "something")
    return ThreadOutcome(id, "refused", text)
