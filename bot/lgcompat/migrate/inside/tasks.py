"""The ids of a checkpoint's tasks. Each is a hash of the checkpoint's id and the task's place."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from xxhash import xxh3_128_hexdigest

from lgcompat.migrate.inside.graphs import Wiring

PULL, PUSH = "__pregel_pull", "__pregel_push"
_UNWRITTEN_CALLS = 16  # that may lie between two `@task` calls which have left a row


@dataclass(frozen=True)
class StoredTask:
    id: str
    name: str
    namespace: str  # its own, under which its subgraphs, calls and interrupts are filed
    path: str  # as `task_path` spells it
    index: int | None = None  # of its Send, or among its caller's `@task` calls
    caller: "StoredTask | None" = None

    @property
    def node(self) -> str:
        return self.caller.node if self.caller else self.name

    def interrupt(self, answers: int) -> str:
        own = f"{self.namespace}|{answers}" if answers else self.namespace
        return xxh3_128_hexdigest(own.encode())


@dataclass(frozen=True)
class Superstep:
    """The step that follows one checkpoint, under one version of the graph."""

    graph: Wiring
    namespace: str
    checkpoint: str
    number: int

    def pulled(self, node: str) -> StoredTask:
        label = self.graph.labels[node]
        id, namespace = self._place(self.namespace, node, label, PULL, *self.graph.triggers[node])
        return StoredTask(id, node, namespace, f"~{PULL}, {label}")

    def sent(self, index: int, node: str, label: str) -> StoredTask:
        id, namespace = self._place(self.namespace, node, label, PUSH, str(index))
        return StoredTask(id, node, namespace, f"~{PUSH}, {index:010}, {False:010}", index)

    def called(self, caller: StoredTask, index: int, name: str) -> StoredTask:
        id, namespace = self._place(caller.namespace, name, name, PUSH, caller.path, str(index))
        path = f"~{PUSH}, {caller.path}, {index:010}, {True:010}"
        return StoredTask(id, name, namespace, path, index, caller)

    def calls(
        self, callers: list[StoredTask], names: Collection[str], ids: set[str]
    ) -> Iterator[StoredTask]:
        """Those of `ids` that are `@task` calls. A row does not say which task wrote it."""
        left, waiting = set(ids), list(callers)
        while left and waiting:
            caller = waiting.pop(0)
            for index in range(len(left) + _UNWRITTEN_CALLS):
                for call in (self.called(caller, index, name) for name in names):
                    if call.id in left:
                        left.remove(call.id)
                        waiting.append(call)
                        yield call

    def _place(self, within: str, name: str, label: str, *cause: str) -> tuple[str, str]:
        text = "".join((f"{within}|{label}" if within else name, str(self.number), name, *cause))
        found = xxh3_128_hexdigest(bytes.fromhex(self.checkpoint.replace("-", "")) + text.encode())
        id = f"{found[:8]}-{found[8:12]}-{found[12:16]}-{found[16:20]}-{found[20:]}"
        return id, f"{within}|{label}:{id}" if within else f"{label}:{id}"
