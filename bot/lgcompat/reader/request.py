"""What the reader is asked for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """A graph named by `--graph` or by the policy."""

    id: str | None  # None: take a manifest's id for this location, or else make one up
    target: str  # "file.py:name", from the project's directory


@dataclass(frozen=True)
class Request:
    project: str = ""  # the project's directory within the revision
    only: tuple[Entry, ...] = ()  # read these and look for no others
    also: tuple[Entry, ...] = ()  # add these; a manifest's location for the same id wins
    ignore: frozenset[str] = frozenset()  # ids to leave out
    unsearched: tuple[str, ...] = ()  # globs, from the root, of paths that no search looks in
    lookups: frozenset[str] = frozenset()  # refs of the other side's classes, to find in this one
    classes: tuple[tuple[str, frozenset[str]], ...] = ()  # the same, for one graph, by its id
    # Id and entry of the other side's graphs that no manifest lists. A discovered graph that is
    # one of them, moved or not, takes its id.
    counterparts: tuple[tuple[str, str], ...] = ()
    # Id and manifest of the other side's listed graphs. Where manifests share an id, each keeps
    # what it had there.
    listed: frozenset[tuple[str, str]] = frozenset()
    variants: tuple[tuple[str, frozenset[str]], ...] = ()  # the other side's `Reading.variants`
    bodies: bool = True  # False is quicker, for callers that need only names: every body is None
    # Without bodies, or if this is False, digests mean nothing outside the reading.
    comparable: bool = True
