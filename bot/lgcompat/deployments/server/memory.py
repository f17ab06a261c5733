"""Where threads stood at the last scan, so that a recheck asks only about those that moved."""

from collections.abc import Hashable
from dataclasses import replace

from lgcompat_rules.model.thread import HIDDEN, Frame, Task, Thread

_MOST_THREADS = 250_000


class Memory:
    """Of one deployment. It keeps names and counts, never a state value."""

    def __init__(self) -> None:
        self._threads: dict[str, tuple[Hashable, Thread]] = {}

    def __len__(self) -> int:
        return len(self._threads)

    def recall(self, id: str, key: Hashable) -> Thread | None:
        remembered_key, thread = self._threads.get(id, (None, None))
        return thread if remembered_key == key else None

    def keep(self, thread: Thread, key: Hashable) -> None:
        if thread.id in self._threads or len(self._threads) < _MOST_THREADS:
            self._threads[thread.id] = key, replace(thread, root=_bare(thread.root), metadata={})

    def forget_all_but(self, ids: set[str]) -> None:
        self._threads = {id: kept for id, kept in list(self._threads.items()) if id in ids}


def _bare(frame: Frame) -> Frame:
    """As it is when no key and no exchange is asked for."""
    tasks = HIDDEN if frame.tasks is HIDDEN else tuple(map(_bare_task, frame.tasks))
    return replace(frame, tasks=tasks, values={})


def _bare_task(task: Task) -> Task:
    subgraphs = task.subgraphs
    return replace(
        task,
        question=HIDDEN,
        answers=HIDDEN if task.answers is HIDDEN else (HIDDEN,) * len(task.answers),
        writes=HIDDEN if task.writes is HIDDEN else dict.fromkeys(task.writes, HIDDEN),
        subgraphs=HIDDEN if subgraphs is HIDDEN else {n: _bare(f) for n, f in subgraphs.items()},
    )
