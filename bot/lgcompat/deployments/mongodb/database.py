"""Scans the saver's collections. Every query is answered from the saver's own two indexes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from itertools import chain
from typing import Any

from bson import MinKey
from pymongo import MongoClient
from pymongo.collection import Collection

from lgcompat.deployments import limits
from lgcompat.deployments.checkpoints import whole
from lgcompat.deployments.checkpoints.checkpoint import Row
from lgcompat.deployments.checkpoints.export import ThreadRows, collect
from lgcompat.deployments.checkpoints.store import Fetched, opened
from lgcompat.deployments.checkpoints.threads import thread
from lgcompat.deployments.mongodb import access, documents
from lgcompat.deployments.mongodb.access import MongoTarget
from lgcompat.deployments.mongodb.documents import Document
from lgcompat.deployments.store import Deployment, Query, Store
from lgcompat.errors import Refusal
from lgcompat_rules.model.thread import SaverSchema, Thread

PAGE = 5000  # threads
_AT_ONCE = 500  # checkpoints named in one query
_KEY = ("thread_id", "checkpoint_ns", "checkpoint_id")
_NEWEST_FIRST = {"thread_id": 1, "checkpoint_ns": 1, "checkpoint_id": -1}
# Without a bound on the index's first field, the server would fetch every older checkpoint too.
_EVERY: dict[str, Any] = {"thread_id": {"$gte": MinKey()}}
_OLD_ASYNC = "_aio"  # what `AsyncMongoDBSaver` added to the names of its collections

Key = tuple[Any, ...]  # of a checkpoint
Heads = Iterator[Document]


def connect(deployment: Deployment) -> AbstractAsyncContextManager[Store]:
    return opened(MongoDatabase(access.target(deployment.url)))


class MongoDatabase:
    kind = "MongoDB"
    saver_schema = SaverSchema("mongodb")
    _checkpoints: Collection[dict[str, Any]]
    _writes: Collection[dict[str, Any]]

    def __init__(self, target: MongoTarget) -> None:
        self.address = target.address
        self._target = target
        self._client: MongoClient[dict[str, Any]] | None = None

    def open(self) -> None:
        target = self._target
        with access.explained():
            self._client = access.client(target)
            database = self._client[target.database]
            names = database.list_collection_names(authorizedCollections=True)
            if not target.checkpoints and f"checkpoints{_OLD_ASYNC}" in names:
                raise Refusal(
                    "The database has the collections of `AsyncMongoDBSaver`: say which to read,"
                    f" with `{access.CHECKPOINTS}` and `{access.WRITES}` in the URL."
                )
            self._checkpoints = database[target.checkpoints or "checkpoints"]
            self._writes = database[target.writes or "checkpoint_writes"]
            _verify(self._checkpoints, names, "checkpoint", access.CHECKPOINTS)
            _verify(self._writes, names, "task_id", access.WRITES)

    def snapshot(self) -> AbstractContextManager[None]:
        """A lone server has no transactions. Writes are read after their checkpoint instead."""
        return access.explained()

    def halves(self) -> None:
        return None

    def page(self, query: Query, start: Heads | None) -> tuple[list[Fetched], Heads | None]:
        heads = start or self._heads(query.ids)
        page, size = [], 0
        for head in heads:
            page.append(head)
            size += len(documents.body(head).data or b"")
            if len(page) >= PAGE or size > limits.BATCH_BYTES:
                return self._threads(page, query), heads
        return self._threads(page, query), None

    def _heads(self, ids: frozenset[str] | None) -> Heads:
        """Grouping by one field lets the server skip from each thread's newest to the next's."""
        chosen = _EVERY if ids is None else _of(*ids)
        fields = {name: {"$first": f"${name}"} for name in ("checkpoint_id", "type", "checkpoint")}
        return self._checkpoints.aggregate(
            _newest(chosen | {"checkpoint_ns": ""}, fields | {"metadata": {"$first": "$metadata"}}),
            allowDiskUse=True,
            batchSize=PAGE,
        )

    def _threads(self, page: Sequence[Document], query: Query) -> list[Fetched]:
        last_written = self._last_written([documents.thread_id(head["_id"]) for head in page])
        kept = []
        for head in page:
            has_writes = last_written.get(head["_id"], "") >= str(head.get("checkpoint_id"))
            if found := whole.wanted(documents.body(head), has_writes, query.needs.finished):
                kept.append((head, has_writes, *found))
        subgraphs = self._subgraphs([head["_id"] for head, _, _, idle in kept if not idle])
        keys = [_root_key(head) for head, has_writes, _, _ in kept if has_writes]
        keys += map(_key, chain.from_iterable(subgraphs.values()))
        writes: defaultdict[Key, list[Document]] = defaultdict(list)
        for write in _exactly(self._writes, keys):
            writes[_key(write)].append(write)

        def decoded(head: Document, body: Any, idle: bool) -> Thread:
            root = documents.row(head, writes.get(_root_key(head), ()), query.metadata)
            root.body = body
            inner = [
                documents.row(document, writes.get(_key(document), ()), frozenset())
                for document in subgraphs.get(head["_id"], ())
            ]
            return thread(str(head["_id"]), root, inner, query, self.saver_schema, idle)

        return [partial(decoded, head, body, idle) for head, _, body, idle in kept]

    def _last_written(self, threads: Sequence[object]) -> dict[object, str]:
        """By thread, the newest checkpoint of its root that has writes."""
        roots = {"thread_id": {"$in": threads}, "checkpoint_ns": ""}
        pipeline = _newest(roots, {"id": {"$first": "$checkpoint_id"}})
        found = self._writes.aggregate(pipeline, batchSize=PAGE)
        return {each["_id"]: str(each["id"]) for each in found}

    def _subgraphs(self, threads: Sequence[object]) -> dict[object, list[Document]]:
        run = {"thread_id": "$thread_id", "checkpoint_ns": "$checkpoint_ns"}
        pipeline: list[Document] = [
            {"$match": {"thread_id": {"$in": threads}, "checkpoint_ns": {"$gt": ""}}},
            {"$group": {"_id": run, "checkpoint_id": {"$max": "$checkpoint_id"}}},
        ]
        newest = self._checkpoints.aggregate(pipeline, allowDiskUse=True) if threads else ()
        keys = [_key(each["_id"] | each) for each in newest]
        found: defaultdict[object, list[Document]] = defaultdict(list)
        for document in _exactly(self._checkpoints, keys):
            found[document["thread_id"]].append(document)
        return found

    def count(self, up_to: int) -> int:
        pipeline = [
            *_newest(_EVERY | {"checkpoint_ns": ""}, {}),
            {"$limit": max(up_to, 1)},
            {"$count": "n"},
        ]
        return min(up_to, sum(found["n"] for found in self._checkpoints.aggregate(pipeline)))

    def checkpoints(self, thread: str) -> list[Row]:
        found = self._checkpoints.find(_of(thread) | {"checkpoint_ns": ""})
        newest = found.sort("checkpoint_id", -1).limit(limits.HISTORY_STEPS)
        return [documents.row(document, (), frozenset()) for document in newest]

    def export(self, thread: str) -> ThreadRows:
        checkpoints = map(documents.checkpoint_row, self._checkpoints.find(_of(thread)))
        writes = map(documents.write_row, self._writes.find(_of(thread)))
        return collect(thread, chain(checkpoints, writes))

    def interrupt(self) -> None:
        """The driver cannot be interrupted. Its own time limits end what is in progress."""

    def close(self) -> None:
        if self._client:
            self._client.close()


def _verify(collection: Collection[Any], names: list[str], field: str, parameter: str) -> None:
    """MongoDB answers for a collection that is not there as if it were empty."""
    sample = list(collection.find({}, {field: 1}).limit(10))
    if collection.name not in names or (sample and not any(field in each for each in sample)):
        raise Refusal(
            f"The database has no LangGraph collection of the name given as `{parameter}`, or of"
            f" the default name: set it and `{access.DATABASE}` in the URL as the saver has them."
        )


def _of(*threads: str) -> dict[str, Any]:
    return {"thread_id": {"$in": [each for id in threads for each in documents.spellings(id)]}}


def _newest(match: Document, fields: Document) -> list[Document]:
    return [
        {"$match": match},
        {"$sort": _NEWEST_FIRST},
        {"$group": {"_id": "$thread_id", **fields}},
    ]


def _key(document: Document) -> Key:
    thread, namespace, id = map(document.get, _KEY)
    return thread, namespace, str(id)


def _root_key(head: Document) -> Key:
    return head["_id"], "", str(head.get("checkpoint_id"))


def _exactly(collection: Collection[Any], keys: Sequence[Key]) -> Iterator[Document]:
    """Three lists are planned far sooner than as many alternatives, but can match too much."""
    for start in range(0, len(keys), _AT_ONCE):
        some = set(keys[start : start + _AT_ONCE])
        lists = {name: {"$in": list({key[n] for key in some})} for n, name in enumerate(_KEY)}
        found = collection.find(lists, {"_id": 0}, batch_size=PAGE)
        yield from (document for document in found if _key(document) in some)
