"""What models told a thread before, so that it takes the same way when it is begun anew.

Rows keep what each node wrote. A reply that is not among that as a message is inferred from it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lgcompat.rehearse.inside import channel, history
from lgcompat.rehearse.inside.plain import is_message, leaves, plain, spelled
from lgcompat.rehearse.inside.samples import WORD, sample
from lgcompat.rehearse.inside.saver import CopySaver

_BRANCH = "branch:to:"


@dataclass
class PastTask:
    """One completed run of a node."""

    checkpoint: str
    writes: dict[str, Any]
    replies: list[Any] = field(default_factory=list)  # the models' messages that it added

    def text(self) -> str:
        texts = (value for key, value in self._state().items() if isinstance(value, str))
        return _inferred(next(texts, WORD))

    def structured(self, schema: dict[str, Any]) -> Any:
        """Takes the choices that the node wrote or went to, and texts by their fields' names."""
        written = [*leaves(plain(self._state()))]
        named = {path.rpartition(".")[2]: value for path, value in written[::-1] if value != "None"}
        seen = {value for _, value in written} | {key.removeprefix(_BRANCH) for key in self.writes}

        def choose(among: list[Any]) -> Any:
            return next((o for o in among if isinstance(o, str) and o in seen), among[0])

        found = sample(schema, choose)
        said = next((m.content for m in self.replies if isinstance(m.content, str)), "")
        for name, value in found.items() if isinstance(found, dict) else ():
            if isinstance(value, bool):
                found[name] = named.get(name) == spelled(True)
            elif value == WORD:
                found[name] = _inferred(named.get(name) or said or WORD)
        return found

    def _state(self) -> dict[str, Any]:
        """Without messages, whose fields would be taken for the reply's."""
        own = {key: value for key, value in self.writes.items() if not key.startswith(_BRANCH)}
        return {key: value for key, value in own.items() if not _messages(value)}


def _inferred(text: str) -> str:
    if text != WORD:
        channel.emit("inferred", text)
    return text


class Past:
    """Hands a thread's completed tasks, node by node, to the tasks of its new beginning."""

    def __init__(self, saver: CopySaver) -> None:
        self._saver = CopySaver(saver.rows(), saver.serde)
        self._taken: dict[str, PastTask | None] = {}
        self.turn = "", "~"  # the checkpoints between which the input at hand was worked on

    def knows(self, namespace: str) -> bool:
        return history.nodes_of(namespace) in self._tasks

    def task(self, namespace: str) -> PastTask | None:
        """`namespace` is a running task's. It has none once the thread is past its pause."""
        if namespace not in self._taken:
            since, until = self.turn
            own = self._tasks.get(history.nodes_of(namespace), [])
            own[:] = (each for each in own if each.checkpoint >= since)
            self._taken[namespace] = own.pop(0) if own and own[0].checkpoint < until else None
        return self._taken[namespace]

    @cached_property
    def _tasks(self) -> dict[str, list[PastTask]]:
        found = defaultdict(list)
        for namespace, own in self._saver.checkpoints.items():
            outer = history.nodes_of(namespace)
            for row in own.values():
                for node, task in self._step(namespace, row) if row["parent"] in own else ():
                    found[f"{outer}|{node}" if outer else node].append(task)
        return {nodes: sorted(own, key=lambda t: t.checkpoint) for nodes, own in found.items()}

    def _step(self, namespace: str, row: Any) -> Iterator[tuple[str, PastTask]]:
        """Some databases do not name a task's node. The versions that it has seen then do."""
        saver, parent = self._saver, row["parent"]
        before = saver.get_tuple(saver.config(namespace, parent))
        assert before
        earlier = before.checkpoint["versions_seen"]
        later = saver.decoded(row["checkpoint"])["versions_seen"]
        ran = [n for n in later if later[n] != earlier.get(n) and not n.startswith("__")]
        paths = {write["task"]: write["path"] for write in saver.writes_at(namespace, parent)}
        writes: dict[str, dict[str, Any]] = defaultdict(dict)
        for task, key, value in before.pending_writes or ():
            if not key.startswith("__"):
                writes[task][key] = value
        held = before.checkpoint["channel_values"]
        for task, own in writes.items():
            alone = ran[0] if len(ran) == len(writes) == 1 else ""
            if node := history.node_of(paths[task]) or alone:
                added = (m for key in own for m in _added(own[key], held.get(key)))
                yield node, PastTask(parent, own, [m for m in added if m.type == "ai"])


def _messages(value: Any) -> list[Any]:
    return [each for each in (value if isinstance(value, list) else [value]) if is_message(each)]


def _added(written: Any, held: Any) -> list[Any]:
    """A node may return the whole conversation, or an edit of one of its messages."""
    new, old = _messages(written), _messages(held)
    if plain(new[: len(old)]) == plain(old):
        new = new[len(old) :]
    ids = {message.id for message in old if message.id}
    return [message for message in new if message.id not in ids]
