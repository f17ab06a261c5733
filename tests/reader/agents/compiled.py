"""A real compiled graph and a shape, each boiled down to what the two can be compared on."""

from langgraph.prebuilt import ToolNode

from lgcompat_rules.model.shape import END

KINDS = {
    "LastValue": "plain",
    "BinaryOperatorAggregate": "reducer",
    "DeltaChannel": "delta",
    "EphemeralValue": "ephemeral",
    "UntrackedValue": "untracked",
}


def kinds_of(builder):
    return {name: KINDS[type(channel).__name__] for name, channel in builder.channels.items()}


def of_graph(graph):
    builder = getattr(graph, "builder", graph)
    ways = {*builder.edges}
    for source, branches in builder.branches.items():
        ways |= {(source, end) for branch in branches.values() for end in branch.ends.values()}
    for name, node in builder.nodes.items():
        ways |= {(name, end) for end in node.ends or ()}
    runners = [n.runnable for n in builder.nodes.values() if isinstance(n.runnable, ToolNode)]
    return {
        "nodes": sorted(builder.nodes),
        "keys": kinds_of(builder),
        "ways": sorted(way for way in ways if way[1] != END or way[0] in builder.branches),
        "tools": sorted(name for runner in runners for name in runner.tools_by_name),
    }


def of_shape(shape):
    routed = {router.source for router in shape.routers}
    ways = {(edge.source, edge.target) for edge in shape.edges}
    ways |= {(router.source, end) for router in shape.routers for end in router.targets.values()}
    ways |= {(name, end) for name, node in shape.nodes.items() for end in node.destinations}
    return {
        "nodes": sorted(shape.nodes),
        "keys": {name: key.channel for name, key in shape.keys.items()},
        "ways": sorted(way for way in ways if way[1] != END or way[0] in routed),
        "tools": sorted(name for node in shape.nodes.values() for name in node.tools),
    }
