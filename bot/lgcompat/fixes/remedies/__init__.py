"""Which edits to try for a change, worked out from the two shapes. Nothing here sees source."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from lgcompat.fixes.remedies import nodes
from lgcompat.fixes.remedies.remedy import Problem, Remedy

# By rule, in the order in which changes are mended. Each yields its best remedy first, and may
# raise a `Refusal` with the reason, as a clause, why no edit is safe.
REMEDIES: Mapping[str, Sequence[Callable[[Problem], Iterator[Remedy]]]] = {
    "node-removed": (nodes.for_removed,),
    "join-changed": (nodes.for_join,),
    "route-changed": (nodes.for_lost_edges,),
}
