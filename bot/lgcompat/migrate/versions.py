"""Imports both versions in the sandbox, and checks the plan against the graphs that they build."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from lgcompat.errors import Refusal
from lgcompat.fixes.renames import tasks
from lgcompat.gate.sides import Sides
from lgcompat.migrate.moves import JOBS, GraphMover, sections
from lgcompat.migrate.plan import FUNCTIONS, Plan
from lgcompat.policy.model import Policy
from lgcompat.policy.values import suggestion
from lgcompat.rehearse.worker import SandboxWorker, Side, started
from lgcompat.sources.memory import overlaid
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.shape import Reading


@dataclass(frozen=True)
class Versions:
    base: Revision
    head: Revision
    project: str  # its directory within both
    sides: Sides
    policy: Policy


@asynccontextmanager
async def movers(
    versions: Versions, plan: Plan, base_python: Path, head_python: Path
) -> AsyncIterator[Mapping[str, GraphMover]]:
    """By graph."""
    sides, plan = versions.sides, _rooted(plan, versions.project)
    live, setup = await _with_setup(versions)
    base = _side("base", live, sides.base, base_python, plan, setup)
    head = _side("head", versions.head, sides.head, head_python, plan, setup)
    async with AsyncExitStack() as stack:
        workers = await stack.enter_async_context(started(base, head))
        await _require_functions(plan, workers[1])
        yield {graph: await _mover(graph, plan, versions, *workers) for graph in plan.graph_ids}


async def _with_setup(versions: Versions) -> tuple[Revision, str]:
    """Base, which may be older than the policy's set-up function, and that function."""
    setup = versions.policy.rehearsal.setup or ""
    if f"{versions.project}/{setup.rpartition(':')[0]}" in versions.head.files:
        setup = f"{versions.project}/{setup}"
    path = setup.rpartition(":")[0]
    if path in versions.base.files or path not in versions.head.files:
        return versions.base, setup
    return overlaid(versions.base, {path: (await versions.head.read([path]))[0]}), setup


def _rooted(plan: Plan, project: str) -> Plan:
    """A plan names its functions' files from the project, and the sandbox from the repository."""

    def rooted(function: str | None) -> str | None:
        is_file = function and function.rpartition(":")[0].endswith(".py")
        return str(PurePosixPath(project, function)) if function and is_file else function

    graphs = {
        path: replace(
            graph,
            **{p: {k: rooted(f) for k, f in getattr(graph, p).items()} for p in FUNCTIONS},
        )
        for path, graph in plan.graphs.items()
    }
    return replace(plan, graphs=graphs)


def _side(
    name: str, revision: Revision, reading: Reading, python: Path, plan: Plan, setup: str
) -> Side:
    for graph in plan.graph_ids:
        if graph not in reading.graphs:
            advice = suggestion(graph, reading.graphs, "`lgcompat graph` lists them.")
            if not reading.graphs:
                advice = "check that `--base` is the code from before the change."
            raise plan.mistake(
                (graph,), cause=f"{name.title()} has no graph {quoted(graph)}: {advice}"
            )
    entries = {graph: reading.graphs[graph].entry for graph in plan.graph_ids}
    return Side(name, revision, python, entries, setup, packages=["migrate.inside"])


async def _require_functions(plan: Plan, head: SandboxWorker) -> None:
    for path, part, name, function in plan.entries(*FUNCTIONS):
        if (
            function
            and (reply := await head.run(f"{JOBS}:is_function", function=function)).result
            is not True
        ):
            problem = f"raised {reply.failure} on import" if reply.failure else "is no function"
            advice = "check its file and name, and that git does not ignore it"
            cause = f"{quoted(function)} {problem}: {advice}."
            raise plan.mistake(path, part, name, cause=cause)


async def _mover(
    graph: str, plan: Plan, versions: Versions, base: SandboxWorker, head: SandboxWorker
) -> GraphMover:
    before, after = await _wirings(base, graph), await _wirings(head, graph)
    _require_names(plan, graph, before, after)
    diffs = (diff for diff in versions.sides.diffs if diff.transition.graph == graph)
    seen = (name for d in diffs for index in d.transition.base.family() for name in tasks(index))
    listed = (name for path, _, name, _ in plan.entries("tasks") if path[0] == graph)
    settings = versions.policy.graphs.get(graph)
    change = sections(plan, graph) | {
        "base": before,
        "head": after,
        "task_names": sorted({*seen, *listed}),
        "breakpoints": bool(settings and settings.interrupt_before),
    }
    return GraphMover(graph, plan, base, head, change)


async def _wirings(worker: SandboxWorker, graph: str) -> list[dict[str, Any]]:
    reply = await worker.run(f"{JOBS}:describe", graph=graph)
    if not isinstance(reply.result, list):
        problem = f"raised {reply.failure}" if reply.failure else "did not finish in the sandbox"
        raise Refusal(
            f"Building {quoted(graph)} under {worker.side.name} {problem}. Name a function that "
            "installs fakes as `rehearsal.setup` in the policy."
        )
    return reply.result


def _require_names(
    plan: Plan, graph: str, before: list[dict[str, Any]], after: list[dict[str, Any]]
) -> None:
    """A misspelt name would otherwise move nothing, and say nothing."""

    def require(side: str, kind: str, name: str, path: tuple[str, ...], *keys: str) -> None:
        wirings = before if side == "Base" else after
        table = {"node": "labels", "key": "channels", "join": "joins"}[kind]
        known = {
            each.removeprefix("join:")
            for w in wirings[: None if path[1:] else 1]
            for each in w[table]
        }
        if name not in known:
            advice = suggestion(name, known, "`lgcompat graph` lists them.")
            raise plan.mistake(path, *keys, cause=f"{side} has no {kind} {quoted(name)}: {advice}")

    for path in (path for path in plan.graphs if path[0] == graph and path[1:]):
        if not any(path[-1] in wiring["labels"] for wiring in before):
            raise plan.mistake(
                path, cause=f"Base has no node {quoted(path[-1])}: use its old name."
            )
    for path, part, name, value in plan.entries(
        "nodes", "joins", "drop", "convert", "fill", "payloads"
    ):
        kind = {"nodes": "node", "payloads": "node", "joins": "join"}.get(part, "key")
        if path[0] == graph:
            require("Head" if part in FUNCTIONS else "Base", kind, name, path, part, name)
            if value and part in ("nodes", "joins"):
                require("Head", kind, value, path, part, name)
    for path, part, name, value in plan.entries("keys"):
        # Neither name need be declared, if it is only a key of a Send's payload.
        if path[0] == graph and value and any(name in wiring["channels"] for wiring in before):
            require("Head", "key", value, path, part, name)
