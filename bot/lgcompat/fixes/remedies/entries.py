"""A graph's id stays listed."""

from collections.abc import Iterator

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.remedies.remedy import Problem, Remedy, placed
from lgcompat_rules.model.finding import quoted


def for_graph(problem: Problem) -> Iterator[Remedy]:
    graph, successor = problem.graph, problem.concern.change.replacement
    if not graph.served:
        raise Refusal("no manifest listed it")
    if graph.mark and graph.mark.tier == "deprecated":
        raise Refusal("it is already deprecated, so it only has to drain")
    entry, manifest = problem.head.graphs.get(successor, graph).entry, placed(graph.place).path
    edit = edits.KeepGraph(
        problem.files, manifest, graph.id, entry, successor, problem.mark(successor)
    )
    yield Remedy(f"Kept {quoted(graph.id)} listed, as a legacy entry.", edit)
