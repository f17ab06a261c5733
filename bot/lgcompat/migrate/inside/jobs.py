"""What the sandbox is asked to do. A reply is JSON, so bytes go out in base64."""

from base64 import b64encode
from functools import cache
from typing import Any

from lgcompat.migrate.inside import graphs
from lgcompat.migrate.inside.frames import AlreadyFits, GraphPair, live_frames
from lgcompat.migrate.inside.packing import Unmovable
from lgcompat.migrate.inside.rewrite import NeedsReplay, rewrite
from lgcompat.migrate.inside.stored import Row, StoredThread
from lgcompat.migrate.inside.values import Converter, FunctionFailed
from lgcompat.rehearse.inside.channel import described
from lgcompat.rehearse.inside.project import Project
from lgcompat.rehearse.inside.saver import CopySaver

_NO_THREAD = {"id": "lgcompat"}


async def describe(project: Project, graph: str) -> list[dict[str, Any]]:
    root, _, _ = await project.open(graph, _NO_THREAD)
    return graphs.describe(graphs.compiled(root))


def is_function(project: Project, function: str) -> bool:
    return callable(project.load(function))


async def move(
    project: Project, graph: str, change: Row, classes: dict[str, str], threads: list[Row]
) -> list[Row]:
    """Under head. Each of `threads` has `rows`, `replayed`, and `first` for a first move."""
    _, saver, _ = await project.open(graph, _NO_THREAD)
    both, load = _change(change), cache(project.load)
    return [
        _moved(thread, both, Converter(saver.serde, load, classes, thread["first"]))
        for thread in threads
    ]


def _moved(thread: Row, change: GraphPair, converter: Converter) -> Row:
    try:
        frames = list(live_frames(StoredThread(thread["rows"]), change))
        found = rewrite(frames, change, converter, thread["replayed"])
    except AlreadyFits:
        return {}
    except NeedsReplay:
        return {"replay": True}
    except FunctionFailed as failed:
        return {"refused": [failed.reason, failed.name], "failure": described(failed.error)}
    except Unmovable as refused:
        return {"refused": [refused.reason, refused.name]}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {"refused": ["undecodable", ""]}
    if found is None:
        return {}
    rows = _encoded(found.rows)
    return {"rows": rows, "interrupts": found.interrupts, "repeatable": converter.repeatable}


async def replay(project: Project, graph: str, change: Row, rows: Row) -> Any:
    """Under base: by namespace, the values that its checkpoints do not hold themselves."""
    root, own, _ = await project.open(graph, rows)
    every, found = graphs.compiled(root), {}
    both = _change(change | {"base": graphs.describe(every)})
    for frame in live_frames(StoredThread(rows), both):
        if keys := frame.unstored:
            # The pending writes move with the thread, so they must not be in the value too.
            writes = [write for write in rows["writes"] if write not in frame.old.writes]
            saver = CopySaver(rows | {"writes": writes}, own.serde)
            config = saver.config(frame.old.namespace, frame.old.id)
            config["configurable"]["__pregel_checkpointer"] = saver
            values = (await every[frame.graph].aget_state(config)).values
            packed = {key: saver.serde.dumps_typed(values[key]) for key in keys if key in values}
            found[frame.old.namespace] = packed
    return _encoded(found)


def _change(given: Row) -> GraphPair:
    sides: Row = {
        side: [graphs.Wiring(**each) for each in given[side]] for side in ("base", "head")
    }
    return GraphPair(**given | sides)


def _encoded(part: Any) -> Any:
    if isinstance(part, dict):
        return {key: _encoded(each) for key, each in part.items()}
    if isinstance(part, list | tuple):
        return [_encoded(each) for each in part]
    return b64encode(part).decode() if isinstance(part, bytes | bytearray) else part
