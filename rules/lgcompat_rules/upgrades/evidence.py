"""What in a thread's rows, or in a database's tables, shows that a boundary concerns it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lgcompat_rules.model.thread import HIDDEN, Frame, Instance, SaverSchema, Task
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.upgrades.holdings import Holdings, within
from lgcompat_rules.upgrades.loading import BY_METHOD, loads_json
from lgcompat_rules.upgrades.maybe import Maybe, agreed, every, opposite, some
from lgcompat_rules.upgrades.move import Stack, Upgrade

Shows = Callable[[Holdings, Upgrade], Maybe]


def begun_work(thread: Holdings, move: Upgrade) -> Maybe:
    """What a task has stored is filed under its id, and is not found under another."""
    return thread.any_task(_has_begun)


def begun_work_past_edge(thread: Holdings, move: Upgrade) -> Maybe:
    targets = _edge_targets(thread.graph)
    return thread.any_task(lambda task: task.node in targets and not task.sent and _has_begun(task))


def _has_begun(task: Task) -> Maybe:
    stored = (task.answers, task.calls, task.subgraphs)
    return task.state == "finished" or some(None if s is HIDDEN else bool(s) for s in stored)


def _edge_targets(graph: GraphIndex) -> set[str]:
    return {edge.target for inner in graph.family() for edge in inner.shape.edges}


def old_triggers(thread: Holdings, move: Upgrade) -> Maybe:
    if thread.schema is None:
        return bool(thread.tasks) and move.base.installed.meets("langgraph<0.3.22")
    sources = {edge.source for inner in thread.graph.family() for edge in inner.shape.edges}
    follows_edge = any(frame.after & sources for frame in thread.frames)
    return follows_edge or thread.any_rows(lambda rows: rows.old_triggers)


def triggered_work(thread: Holdings, move: Upgrade) -> Maybe:
    return thread.any_task(lambda task: bool(task.node) and not task.sent)


def pending_sends(thread: Holdings, move: Upgrade) -> Maybe:
    return thread.any_task(lambda task: task.sent)


def newest_sends(thread: Holdings, move: Upgrade) -> Maybe:
    older = thread.any_rows(lambda rows: rows.format is not None and rows.format < 4)
    return older is not True and pending_sends(thread, move)


def several_unanswered(thread: Holdings, move: Upgrade) -> Maybe:
    return _several(thread.root, lambda task: opposite(_is_answered(task)))


def several_with_answers(thread: Holdings, move: Upgrade) -> Maybe:
    """Those that `several_unanswered` leaves out."""
    return every(
        (_several(thread.root, lambda _: True), opposite(several_unanswered(thread, move)))
    )


def _several(root: Frame, counts: Callable[[Task], Maybe]) -> Maybe:
    if root.tasks is HIDDEN:
        return None
    answers = [counts(asker) for task in root.tasks for asker in _askers(task)]
    return answers.count(True) > 1 or (None if len(answers) - answers.count(False) > 1 else False)


def _askers(task: Task) -> Iterator[Task]:
    """A task that waits for its `@task` calls has their questions, and none of its own."""
    calls = () if task.calls is HIDDEN else task.calls.values()
    inner = [asker for call in calls for asker in _askers(call)]
    yield from inner or ([task] if task.state == "paused" else [])


def _is_answered(task: Task) -> Maybe:
    return None if task.answers is HIDDEN else bool(task.answers)


def second_question(thread: Holdings, move: Upgrade) -> Maybe:
    return thread.any_task(lambda task: task.state == "paused" and _is_answered(task))


def paused_subgraph(thread: Holdings, move: Upgrade) -> Maybe:
    """Never certain: whether a client passes `checkpoint_id` is not stored."""
    inside = thread.any_task(lambda task: task.subgraphs is not HIDDEN and bool(task.subgraphs))
    return False if inside is False else None


def pending_overwrite(thread: Holdings, move: Upgrade) -> Maybe:
    def overwrites(value: object) -> Maybe:
        if isinstance(value, Instance):
            return value.ref.endswith(":Overwrite") and "type" in _fields(value)
        return None if value is HIDDEN else _fields(value).get("type") == "__overwrite__"

    return thread.any_task(
        lambda task: (
            task.state == "finished"
            and (None if task.writes is HIDDEN else some(map(overwrites, task.writes.values())))
        )
    )


def _fields(value: object) -> dict[object, object]:
    data = value.data if isinstance(value, Instance) else value
    return data if isinstance(data, dict) else {}


def delta_values(thread: Holdings, move: Upgrade) -> Maybe:
    keys = {key for graph in thread.graph.family() for key in _delta_keys(graph)}
    return bool(keys) and thread.any_value(lambda key, value: key in keys and value != [])


def parallel_deltas(thread: Holdings, move: Upgrade) -> Maybe:
    """Never certain: the order of the writes is in the thread's history, which is not read."""
    for graph in thread.graph.family():
        for key in () if graph.is_sequential else _delta_keys(graph):
            for frame in thread.frames:
                writers = graph.writers.get(key, frozenset())
                ran = writers if frame.ran is HIDDEN else writers & frame.ran
                replayed = frame.values is HIDDEN or frame.values.get(key) is HIDDEN
                if replayed and (writers & graph.sent_to or _any_side_by_side(ran, graph)):
                    return None
    return False


def _any_side_by_side(nodes: frozenset[str], graph: GraphIndex) -> bool:
    """Whether two of them can run in one step, and not only one after the other."""
    ahead = {node: graph.ahead([node]) for node in nodes}
    return any(a < b and (a in ahead[b]) == (b in ahead[a]) for a in nodes for b in nodes)


def _delta_keys(graph: GraphIndex) -> list[str]:
    return [key.name for key in graph.shape.keys.values() if key.channel == "delta"]


def own_thread(thread: Holdings, move: Upgrade) -> Maybe:
    """A node that has run a graph under another `thread_id` has left a history there."""
    functions = move.head.runtime.own_threads

    def calls(graph: GraphIndex, node: str) -> Maybe:
        function = graph.shape.nodes[node].function
        through_helper = bool(functions and function and graph.subgraphs(node))
        return function in functions or (None if through_helper else False)

    return some(
        every((calls(graph, node), None if frame.ran is HIDDEN else node in frame.ran))
        for graph in thread.graph.family()
        for node in graph.shape.nodes
        for frame in thread.frames
    )


def json_objects(thread: Holdings, move: Upgrade) -> Maybe:
    def concerns(lc: int, ref: str) -> bool:
        later = ref in BY_METHOD and move.head.installed.meets("langgraph-checkpoint>=4.1.1")
        return lc == 2 and not later

    return _json_lost(thread, move, concerns)


def json_times(thread: Holdings, move: Upgrade) -> Maybe:
    return _json_lost(thread, move, lambda lc, ref: lc == 2 and ref in BY_METHOD)


def json_langchain_objects(thread: Holdings, move: Upgrade) -> Maybe:
    return _json_lost(thread, move, lambda lc, ref: lc == 1)


def _json_lost(thread: Holdings, move: Upgrade, concerns: Callable[[int, str], bool]) -> Maybe:
    if thread.schema is None:
        return may_hold_objects(thread)

    def loads(side: Stack, lc: int, ref: str) -> Maybe:
        savers = side.savers(thread.schema)
        return agreed(loads_json(lc, ref, saver.serializer, side.installed) for saver in savers)

    def is_lost(lc: int, ref: str) -> Maybe:
        return every((loads(move.base, lc, ref), opposite(loads(move.head, lc, ref))))

    return thread.any_json_class(lambda lc, ref: concerns(lc, ref) and is_lost(lc, ref))


def may_hold_objects(thread: Holdings) -> Maybe:
    """For an Agent Server, whose API gives an object as a dict and a time as text."""
    keys = [key for graph in thread.graph.family() for key in graph.shape.keys.values()]
    chats = {key.name for key in keys if "messages" in key.name + key.reducer}
    plain = {key.name for key in keys if key.type.name in ("str", "int", "float", "bool")}

    def may_be(key: str, value: object) -> Maybe:
        empty = value is None or isinstance(value, bool | int | float) or value in ([], {})
        return False if empty or key in chats or key in plain else None

    return thread.any_value(may_be)


def saves_objects(thread: Holdings, move: Upgrade) -> Maybe:
    """A thread that holds a message or another object will be given more."""

    def has_object(key: str, value: object) -> Maybe:
        return some(None if p is HIDDEN else isinstance(p, Instance) for p in within(value))

    chats = any("messages" in key.name + key.reducer for key in thread.graph.shape.keys.values())
    return chats or thread.any_value(has_object)


def no_inline_values(thread: Holdings, move: Upgrade) -> Maybe:
    return thread.any_rows(lambda rows: rows.inline is None)


def inline_values(thread: Holdings, move: Upgrade) -> Maybe:
    return thread.any_rows(lambda rows: bool(rows.inline))


def plain_metadata(thread: Holdings, move: Upgrade) -> Maybe:
    return thread.any_rows(lambda rows: not rows.typed_metadata)


def typed_metadata(thread: Holdings, move: Upgrade) -> Maybe:
    return thread.any_rows(lambda rows: rows.typed_metadata)


def any_database(schema: SaverSchema, move: Upgrade) -> Maybe:
    return True


def lacks_task_path(schema: SaverSchema, move: Upgrade) -> Maybe:
    return not schema.task_paths and opposite(_sets_up(schema, move))


def migration_repeats(schema: SaverSchema, move: Upgrade) -> Maybe:
    """Only 2.0.12 adds the column as migration 8, so its pin can stand in for a hidden table."""
    numbered = move.base.installed.meets("langgraph-checkpoint-postgres==2.0.12")
    at_eight = numbered if schema.migration is None else schema.migration == 8
    return every((schema.task_paths, at_eight, _sets_up(schema, move)))


def _sets_up(schema: SaverSchema, move: Upgrade) -> Maybe:
    """A server runs its own migrations."""
    savers = move.head.own_savers(schema)
    return agreed(saver.sets_up for saver in savers) if savers else None
