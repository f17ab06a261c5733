"""The remedies for each rule."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from lgcompat.fixes.remedies import classes, entries, keys, names, nodes, tools
from lgcompat.fixes.remedies.remedy import Problem, Remedy

# By rule, in the order in which changes are mended. Each yields its best remedy first, and may
# raise a `Refusal` with the reason, as a clause, why no edit is safe.
REMEDIES: Mapping[str, Sequence[Callable[[Problem], Iterator[Remedy]]]] = {
    "graph-removed": (entries.for_graph,),
    "entrypoint-renamed": (names.for_entrypoint,),
    "node-removed": (names.for_node, nodes.for_removed),
    "call-moved": (names.for_tasks,),
    "class-changed": (classes.for_stored,),
    "key-removed": (keys.for_removed,),
    "send-changed": (keys.for_payload,),
    "schema-tightened": (classes.for_schema,),
    "key-missing": (keys.for_missing,),
    "tool-removed": (tools.for_argument,),
    "join-changed": (nodes.for_join,),
    "route-changed": (nodes.for_lost_edges,),
}
