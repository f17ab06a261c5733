"""What every kind of deployment offers: a read-only stream of threads."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from lgcompat_rules.model.thread import Needs, SaverSchema, Thread


@dataclass(frozen=True)
class Deployment:
    """Comes from whoever runs lgcompat, never from a repository."""

    name: str  # lower case
    url: str = field(repr=False)
    api_key: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    repos: frozenset[str] = frozenset()  # "owner/name" or "owner/*", in lower case
    traces_project: str = ""  # in LangSmith; "" for no traces
    traces_key: str = field(default="", repr=False)
    traces_endpoint: str = field(default="", repr=False)  # "" for LangSmith's own


@dataclass(frozen=True)
class JoinChannel:
    channel: str  # "join:a+b:c"
    deferred: frozenset[str]  # the deferred nodes of its graph or subgraph


@dataclass(frozen=True)
class Query:
    needs: Needs
    ids: frozenset[str] | None = None  # only these threads, finished or not
    metadata: frozenset[str] = frozenset()  # keys of the threads' metadata to bring
    # By graph id, the nodes of each base graph that has no parallel work and no subgraph or
    # `@task`. A thread paused in one has a single task, which a search alone can name.
    sequential: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # By graph id, the joins of each base graph and of its subgraphs.
    joins: Mapping[str, frozenset[JoinChannel]] = field(default_factory=dict)
    # A thread that last moved before this will only be counted, so its work may stay hidden.
    since: datetime | None = None


@dataclass(frozen=True)
class HistoryStep:
    """One checkpoint in a thread's history, by names only."""

    at: datetime | None
    nodes: tuple[str, ...]  # that were due at it


class Store(Protocol):
    """Every method raises `Refusal` with the cause when it cannot give a whole answer."""

    kind: str  # "Agent Server", "PostgreSQL", "SQLite", "MongoDB"
    address: str  # for people: with no user, password or query

    @property
    def saver_schema(self) -> SaverSchema | None:
        """None where the database is a server's own affair."""
        ...

    def threads(self, query: Query) -> AsyncIterator[Sequence[Thread]]:
        """In batches, each thread once. Misses none that exists throughout the scan."""
        ...

    async def count(self, up_to: int) -> int:
        """The threads of any state that are visible, counting no further than `up_to`."""
        ...

    async def served_nodes(self, graph: str) -> frozenset[str] | None:
        """The top-level nodes of the graph that is really deployed, if the store can say."""
        ...

    async def history(self, thread: str) -> Sequence[HistoryStep]:
        """Oldest first."""
        ...

    def studio_link(self, thread: str) -> str | None: ...


Connect = Callable[[Deployment], AbstractAsyncContextManager[Store]]
