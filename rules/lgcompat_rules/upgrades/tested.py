"""The releases whose steps have been tried on real threads. `make releases` extends the ranges."""

from collections.abc import Mapping

# By package, the oldest and the newest.
TESTED: Mapping[str, tuple[str, str]] = {
    "langgraph": ("0.2.60", "1.3.6"),
    "langgraph-checkpoint": ("2.0.9", "4.4.2"),
    "langgraph-checkpoint-postgres": ("2.0.9", "3.3.1"),
    "langgraph-checkpoint-sqlite": ("2.0.1", "3.2.0"),
    "langgraph-checkpoint-mongodb": ("0.1.4", "0.5.1"),
    "langgraph-prebuilt": ("0.1.0", "1.2.0"),
    "langchain-core": ("0.3.0", "1.9.8"),
    "langchain": ("1.0.0", "1.7.1"),
    "deepagents": ("0.2.0", "0.7.32"),
    "langgraph-supervisor": ("0.0.1", "0.0.31"),
    "langgraph-swarm": ("0.0.1", "0.1.0"),
}

# By the kind of a database, the package whose saver keeps it.
SAVER_PACKAGES: Mapping[str, str] = {
    "postgres": "langgraph-checkpoint-postgres",
    "shallow-postgres": "langgraph-checkpoint-postgres",
    "sqlite": "langgraph-checkpoint-sqlite",
    "mongodb": "langgraph-checkpoint-mongodb",
}

# A rehearsal resumes copies in memory, so it never runs a saver's own queries.
RUN_BY_REHEARSAL = frozenset(TESTED) - frozenset(SAVER_PACKAGES.values())

_OTHER_SAVERS = ("langgraph-checkpoint-", "langgraph-redis", "langchain-azure-cosmosdb")


def is_unread_saver(package: str) -> bool:
    """Whether it saves threads where lgcompat cannot read them."""
    known = package in TESTED or package == "langgraph-checkpoint-conformance"
    return package.startswith(_OTHER_SAVERS) and not known


def is_tracked(package: str) -> bool:
    return package in TESTED or is_unread_saver(package)
