"""A thread's raw rows are enough to stand it up again in another saver."""

import json
import marshal

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from lgcompat.deployments import limits
from lgcompat.deployments.checkpoints.export import PLAIN_JSON, ThreadTooLarge
from tests.deployments.reading import ask, sql
from tests.deployments.zoo import graphs
from tests.deployments.zoo.threads import SECRET, THREADS, fill, some


def exported(url, *ids):
    async def each(store):
        return [await store.export(id) for id in ids]

    return ask(url, each)


def restore(saver, rows):
    def load(stored):
        if isinstance(stored, dict):
            return {key: load(part) for key, part in stored.items()}
        return json.loads(stored[1]) if stored[0] == PLAIN_JSON else saver.serde.loads_typed(stored)

    blobs = {(r["namespace"], r["channel"], r["version"]): r["value"] for r in rows["blobs"]}
    for row in rows["checkpoints"]:
        checkpoint, namespace = load(row["checkpoint"]), row["namespace"]
        values = checkpoint.setdefault("channel_values", {})
        for channel, version in checkpoint["channel_versions"].items():
            blob = blobs.get((namespace, channel, version)) or blobs.get((namespace, channel, None))
            if blob and blob[0] != "empty":
                values.setdefault(channel, load(blob))
        place = {"thread_id": rows["id"], "checkpoint_ns": namespace}
        config = {"configurable": place | {"checkpoint_id": row["parent"]}}
        saver.put(config, checkpoint, load(row["metadata"]), checkpoint["channel_versions"])
    for row in rows["writes"]:
        writes = saver.writes[rows["id"], row["namespace"], row["checkpoint"]]
        writes[row["task"], row["position"]] = (
            row["task"],
            row["channel"],
            row["value"],
            row["path"],
        )


def test_langgraph_sees_the_same_threads_in_a_copy(zoo):
    saver = InMemorySaver()
    for rows in exported(zoo.url, *THREADS):
        restore(saver, marshal.loads(marshal.dumps(rows.plain())))
        graph = getattr(graphs, THREADS[rows.id][0]).copy({"checkpointer": saver})
        copy, state = graph.get_state({"configurable": {"thread_id": rows.id}}), zoo.states[rows.id]
        assert (copy.values, copy.next, copy.interrupts) == (
            state.values,
            state.next,
            state.interrupts,
        )


def test_every_namespace_and_the_whole_history_come_in_order(url):
    fill(url, some("nested", "asked"))
    (rows,) = exported(url, "nested")
    stored = "SELECT checkpoint_ns, checkpoint_id FROM checkpoints WHERE thread_id = 'nested'"
    assert [row[:2] for row in rows.checkpoints] == sorted(sql(url, stored))
    assert len({row.namespace for row in rows.checkpoints}) == 3
    assert SECRET not in repr((rows, rows.checkpoints, rows.blobs, rows.writes))


def test_a_thread_that_is_not_there_has_no_rows(zoo):
    assert not any(rows.checkpoints for rows in exported(zoo.url, "absent", "nul\0"))


def test_a_thread_too_large_to_copy_leaves_the_store_usable(zoo, monkeypatch):
    async def both(store):
        with monkeypatch.context() as patch, pytest.raises(ThreadTooLarge, match="prune"):
            patch.setattr(limits, "EXPORT_BYTES", 100)
            await store.export("nested")
        return await store.export("asked")

    assert ask(zoo.url, both).checkpoints
