"""All that one thread holds, at every depth."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from lgcompat_rules.model.thread import HIDDEN, Encoding, Frame, Instance, Needs, SaverSchema, Task
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.upgrades.maybe import Maybe, some

EVERYTHING = Needs(finished=True, every_key=True, exchanges=True, encoding=True)


class Holdings:
    """Each question is answered True if something shows it, and None if something is hidden."""

    def __init__(self, root: Frame, graph: GraphIndex) -> None:
        self.root, self.graph = root, graph
        self.frames: list[Frame] = []
        self.tasks: list[Task] = []
        self._all_tasks = self._all_frames = True
        self._add_frame(root)
        self._all_frames &= not self._remembers_unseen()

    def _add_frame(self, frame: Frame) -> None:
        self.frames.append(frame)
        if frame.tasks is HIDDEN:
            self._all_tasks = False
            self._all_frames &= not any(map(self.graph.subgraphs, self.graph.shape.nodes))
        else:
            for task in frame.tasks:
                self._add_task(task)

    def _add_task(self, task: Task) -> None:
        self.tasks.append(task)
        for call in () if task.calls is HIDDEN else task.calls.values():
            self._add_task(call)
        if task.subgraphs is not HIDDEN:
            for frame in task.subgraphs.values():
                self._add_frame(frame)
        elif self.graph.subgraphs(task.node):
            self._all_tasks = self._all_frames = False

    def _remembers_unseen(self) -> bool:
        """Under `checkpointer=True` a subgraph keeps its state, but only a running one is read."""
        running = {
            task.node for task in self.tasks if task.subgraphs is not HIDDEN and task.subgraphs
        }
        return any(
            inner.shape.checkpointer is True and (inner is not called or node not in running)
            for node in self.graph.shape.nodes
            if self.root.ran is HIDDEN or node in self.root.ran or node in running
            for called in self.graph.subgraphs(node)
            for inner in called.family()
        )

    @property
    def schema(self) -> SaverSchema | None:
        """None on an Agent Server, which shows no rows."""
        return None if self.root.encoding is HIDDEN else self.root.encoding.schema

    def any_task(self, test: Callable[[Task], Maybe]) -> Maybe:
        return some([*map(test, self.tasks), False if self._all_tasks else None])

    def any_rows(self, test: Callable[[Encoding], Maybe]) -> Maybe:
        """Of a checkpoint that cannot be read, `test` can show something but not rule it out."""
        return self._any_encoding(lambda rows: _unless_unread(rows, test(rows)))

    def any_type(self, test: Callable[[str], Maybe]) -> Maybe:
        """A row's type shows even if the row is encrypted or pickled."""
        return self._any_encoding(
            lambda rows: some(map(test, rows.types)) if rows.types else _unless_unread(rows, False)
        )

    def _any_encoding(self, test: Callable[[Encoding], Maybe]) -> Maybe:
        answers = [None if f.encoding is HIDDEN else test(f.encoding) for f in self.frames]
        return some([*answers, False if self._all_frames else None])

    def any_json_class(self, test: Callable[[int, str], Maybe]) -> Maybe:
        """Of the classes in rows typed `json`."""
        if self.any_type(lambda kind: kind.startswith("json")) is False:
            return False
        encrypted = self.any_type(lambda kind: None if kind.startswith("json+") else False)
        listed = self.any_rows(lambda rows: some(test(*found) for found in rows.json_classes))
        return some((listed, encrypted))

    def any_value(self, test: Callable[[str, object], Maybe]) -> Maybe:
        """`test` gets each value with its key, or with "" for an answer, payload or result."""
        whole = self._all_tasks and self._all_frames
        hidden = not whole or any(frame.values is HIDDEN for frame in self.frames)
        return some(
            [*(test(key, value) for key, value in self._values()), None if hidden else False]
        )

    def _values(self) -> Iterator[tuple[str, object]]:
        for frame in self.frames:
            yield from () if frame.values is HIDDEN else frame.values.items()
        for task in self.tasks:
            yield from () if task.writes is HIDDEN else task.writes.items()
            if task.sent and task.state != "finished":
                yield "", task.payload
            if task.result is not HIDDEN:
                yield "", task.result
            if task.state != "finished" and task.answers is not HIDDEN:
                yield from (("", answer) for answer in task.answers)


def _unless_unread(rows: Encoding, answer: Maybe) -> Maybe:
    return None if rows.format is None and not answer else answer


def within(value: object, enters: Callable[[Instance], bool] = lambda _: True) -> Iterator[object]:
    """A value and all that is in it, but for the fields of objects that it is told not to enter."""
    waiting = [value]
    while waiting:
        yield (part := waiting.pop())
        if isinstance(part, Instance):
            waiting += [part.data] if enters(part) else []
        else:
            waiting += _members(part)


def _members(value: object) -> Iterable[object]:
    if isinstance(value, dict):
        return (*value, *value.values())
    return value if isinstance(value, list | set | frozenset | deque) else ()
