"""The whole `check` on 100,000 threads in MongoDB, beside the saver's own way to read them."""

from collections.abc import Iterator

from benchmarks.checking import NODE_RENAMED, check
from benchmarks.databases import GET_TUPLE, MESSAGES, THREADS, get_each
from benchmarks.measure import Ratio, in_turns
from benchmarks.stores import ORIGINALS, write_originals
from tests.support.mongodb import MongoDB, mongodb_saver, opened


def run() -> Iterator[Ratio]:
    with MongoDB(cache_gigabytes=2) as server:
        small, url = server.database(), server.database()
        fill(small, THREADS // 5)
        fill(url, THREADS)
        fifth = check(small, NODE_RENAMED, THREADS // 5 // ORIGINALS).megabytes
        peaks = []

        def whole() -> float:
            seconds, megabytes = check(url, NODE_RENAMED, THREADS // ORIGINALS)
            peaks.append(megabytes)
            return seconds

        with mongodb_saver(url) as saver:
            ids = saver.checkpoint_collection.distinct("thread_id")
            node, each = in_turns(whole, lambda: get_each(saver, ids), rounds=3)
    note = f"{max(peaks):.0f} MB resident, and {fifth:.0f} MB for a fifth of the threads"
    yield Ratio("MongoDB, a node removed", GET_TUPLE, node, each, target=8, note=note)


def fill(url: str, threads: int) -> None:
    """The server makes the copies, under ids in no order. The saver then indexes them."""
    names = {"checkpoint_collection_name": "checkpoints_0", "writes_collection_name": "writes_0"}
    with mongodb_saver(url, **names) as saver:
        write_originals(saver, MESSAGES)
    id = {"$toHashedIndexKey": {"$concat": ["$thread_id", "-", {"$toString": "$copy"}]}}
    with opened(url) as database:
        for originals, name in zip(
            names.values(), ("checkpoints", "checkpoint_writes"), strict=True
        ):
            database[originals].aggregate(
                [
                    {"$set": {"copy": {"$range": [0, threads // ORIGINALS]}}},
                    {"$unwind": "$copy"},
                    {"$set": {"thread_id": {"$toString": id}}},
                    {"$unset": ["_id", "copy"]},
                    {"$out": name},
                ]
            )
    with mongodb_saver(url):
        pass
