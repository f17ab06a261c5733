"""What a saved thread, or a new one like it, will do under one version of a graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from lgcompat_rules.model import body as ir
from lgcompat_rules.model.shape import START
from lgcompat_rules.model.thread import Frame
from lgcompat_rules.simulate import objects, operations
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.blank_runs import tool_run
from lgcompat_rules.simulate.data import Gap, Raised
from lgcompat_rules.simulate.events import Event, Saved
from lgcompat_rules.simulate.given import (
    FetchedParts,
    Replayed,
    as_passed,
    initial,
    node_input,
    pending_writes,
    starts_empty,
)
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import lift
from lgcompat_rules.simulate.node_summary import NodeSummary
from lgcompat_rules.simulate.outcome import Outcome, Target, library_outcomes, outcomes, routes
from lgcompat_rules.simulate.position import Position, Work
from lgcompat_rules.simulate.reducers import reduced, reducer_of, unsettled
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.supersteps import (
    Ending,
    Forecast,
    SideEffects,
    Stage,
    State,
    Supersteps,
    payload_key,
)
from lgcompat_rules.simulate.task_effects import effects_of, note_failures
from lgcompat_rules.simulate.tool_calls import calls_ahead
from lgcompat_rules.simulate.trace import Failure, Trace
from lgcompat_rules.simulate.values import (
    ABSENT,
    ARGUMENTS,
    STATE,
    RecordValue,
    Sym,
    Value,
    either,
    options,
    origin,
    record,
    root_of,
    seq,
    sources,
    stored,
    unknown,
)

MAX_TASKS = 20_000  # that one forecast performs


@dataclass
class Simulator:
    """One forecast's view of the thread and its budget, shared with its subgraphs."""

    lens: Lens
    evidence: FetchedParts
    left: int
    started: dict[tuple[int, int], Forecast] = field(default_factory=dict)
    traces: dict[str, Trace] = field(default_factory=lambda: defaultdict(Trace))  # by node
    frames: list[Position] = field(default_factory=list)  # that it has resumed
    outermost: GraphIndex | None = None  # whose keys a client gets

    def resumed(self, position: Position, graph: GraphIndex) -> Forecast:
        """The rest of an open run, or a finished thread's next turn."""
        self.frames.append(position)
        self.outermost = self.outermost or graph
        running = _Graph(graph, self)
        if position.finished and not position.address:
            return running.next_turn(position)
        return running.resume(position)

    def fresh(
        self, position: Position, graph: GraphIndex, alike: Iterable[tuple[str, str]]
    ) -> Forecast:
        """A new thread that is given what this one was, and answered as this one was.

        `alike` holds the nodes and keys whose writes the change leaves as they were.
        """
        state = self.evidence.state(position, graph)
        known_writes = {(node, key): state[key] for node, key in alike if not position.finished}
        for name, key in graph.shape.keys.items():
            if name in graph.writers and not starts_empty(key):
                state[name] = ABSENT
            elif any(name in summary.tool_writes for summary in graph.summaries.values()):
                state[name] = unknown("written by a tool", name)
            elif (
                name in graph.writers or position.finished or name not in position.graph.shape.keys
            ):
                state[name] = _maybe_given(name, initial(key))
        return _Graph(graph, self, known_writes).start(state)


def _maybe_given(key: str, otherwise: Value) -> Value:
    return either([otherwise, unknown("input", key)])


def _as_stored(key: str, value: Value) -> bool:
    return any(isinstance(o, Sym) and o.path == (STATE, key) and o.read for o in options(value))


class _Graph(Supersteps):
    def __init__(
        self,
        graph: GraphIndex,
        simulator: Simulator,
        known_writes: Mapping[tuple[str, str], Value] | None = None,
    ) -> None:
        super().__init__(graph)
        self.simulator = simulator
        self.known_writes = known_writes or {}  # what a node is known to write to a key
        self.calls: list[tuple[str, Value]] | None = []  # the open tool calls; None for any
        self.previous: Value = None

    def spend(self, tasks: int) -> bool:
        self.simulator.left -= tasks
        return self.simulator.left > 0

    def _runner(self, node: str, saved: Saved | None = None, **more: Any) -> Run:
        simulator = self.simulator
        setting = Setting(self.graph.classes, simulator.evidence.watched, simulator.traces[node])
        return Run(simulator.lens, setting, saved=saved, helpers=self.graph.helpers, **more)

    def _loaded(self, position: Position) -> State:
        """With what the validators that run ahead of the declared types make of watched keys."""
        state = self.simulator.evidence.state(position, self.graph)
        schema = self.graph.classes.get(self.graph.shape.state)
        for name, value in state.items() if schema and schema.validators else ():
            run = self._runner(START)
            if schema and run.watches(value) and run.presence(value):
                state[name] = objects.validated(run, run.call, schema, name, value, before=True)
        return state

    def next_turn(self, position: Position) -> Forecast:
        state, shape, run = self._loaded(position), self.graph.shape, self._runner(START)
        by_tools = {key for summary in self.graph.summaries.values() for key in summary.tool_writes}
        for name, key in shape.keys.items():
            # A client adds to a list or a sum. It leaves alone what else the graph writes.
            adds = key.channel != "plain" and self.graph.accumulating.get(name) != "dict"
            given = adds or not (name in self.graph.writers or name in by_tools)
            if not given or not (shape.input_keys is None or name in shape.input_keys):
                continue
            if name not in self.graph.writers and name in self.graph.summaries[START].tested:
                state[name] = unknown("input", name)  # it says what each run is about
            elif self.graph.accumulating.get(name) == "list" and run.watches(state[name]):
                state[name] = self._reduced(run, name, state[name], unknown("input", name))
            else:
                state[name] = _maybe_given(name, state[name])
        self.calls = None
        return self.start(state, position)

    def start(self, state: State, position: Position | None = None) -> Forecast:
        if position is not None:
            self.previous = self.simulator.evidence.previous(position)
        effects = SideEffects()
        first = Stage(frozenset({Target(START)}), self._barriers(position))
        return self.go_on(first, state, effects, [self.perform(Target(START), state, effects)])

    def resume(self, position: Position) -> Forecast:
        evidence, graph = self.simulator.evidence, self.graph
        state, effects = self._loaded(position), SideEffects()
        if graph.tools and (
            evidence.watched or any(s.stateful_tools for s in graph.summaries.values())
        ):
            self.calls = calls_ahead(position, evidence, self.simulator.lens)
        self.previous = evidence.previous(position)
        tasks: list[list[Ending]] = []
        due: set[Target] = set()
        for work in position.works:
            node = survivor(work, position, graph)
            if node is not None and work.open:
                given = evidence.given(position, work, graph, node, state)
                endings = self._run(node, given, state, effects, (position, work))
                # Sends to one node mostly end alike, and their mixtures would add nothing.
                if Target(node, work.sent) not in due or len(endings) == 1:
                    tasks.append(endings)
                due.add(Target(node, work.sent))
        queued = tuple(map(Target, sorted(position.queued)))
        written = self._written(position, state)
        choices = [queued, *((*queued, Target(node)) for node in sorted(position.maybe_queued))]
        tasks.append([Ending("", written, choice, arrives=False) for choice in choices])
        # START keeps this stage apart from a later one with the same nodes due.
        first = Stage(frozenset(due | {Target(START)}), self._barriers(position))
        return self.go_on(first, state, effects, tasks)

    def _barriers(self, position: Position | None) -> frozenset[tuple[str, str]]:
        if position is None:
            return frozenset()
        spent = {c for w in position.works if not w.sent for c in position.joined(w.node)}
        waiting = [(c, seen) for c, seen in position.barriers.items() if c not in spent]
        return frozenset(
            (channel, source)
            for channel, seen in (*waiting, *position.arrivals.items())
            if channel in self.graph.joins
            for source in seen
        )

    def _written(self, position: Position, state: State) -> State:
        """The state once the tasks that have finished are committed."""
        if all(work.open for work in position.works):
            return {}
        written: State = {}
        for name, value in state.items():
            if isinstance(value, Sym) and value.read is not None:
                write = stored((STATE, name), partial(_last_write, position, name), at="write")
                if Run(self.simulator.lens).presence(write) is not False:
                    plain = self.graph.shape.keys[name].channel == "plain"
                    write = replace(write, loose=value.loose)
                    written[name] = write if plain else self._committed(position, name, value)
        return written

    def _committed(self, position: Position, key: str, held: Sym) -> Value:
        run = self._runner(START)
        declared, kind = self.graph.shape.keys[key], self.graph.accumulating.get(key)
        if not run.watches(held):
            return unknown("reduced", key)
        writes = stored((STATE, key), lambda root: pending_writes(position.frame(root), key), at=0)
        value: Value = held
        if kind:
            value = lift("committed", partial(_with_writes, kind), held, writes)
        for write in () if kind else run.elements(writes):
            body = reducer_of(declared)
            value = run.call(body, seq([value, write])) if body else unknown("either", value, write)
        return unsettled(run, replace(value, path=held.path) if isinstance(value, Sym) else value)

    def _reduced(self, run: Run, key: str, old: Value, write: Value) -> Value:
        if not run.watches(old):
            return unknown("reduced", key)
        kind = self.graph.accumulating.get(key, "")
        return reduced(run, self.graph.shape.keys[key], kind, old, write)

    def perform(self, target: Target, state: State, effects: SideEffects) -> list[Ending]:
        if self.graph.shape.kind == "entrypoint":
            return self._run(target.node, state.get(START, unknown("input")), state, effects)
        if target.sent:
            return self._run(target.node, state[payload_key(target.node)], state, effects)
        return self._run(target.node, node_input(state, self.graph, target.node), state, effects)

    def _run(
        self,
        node: str,
        given: Value,
        state: State,
        effects: SideEffects,
        saved: tuple[Position, Work] | None = None,
    ) -> list[Ending]:
        summary, inner = self.graph.summaries[node], dict[int, Forecast]()
        replayed = saved and self._replayed(*saved)
        run = self._runner(node, replayed, subgraph=partial(self._subgraph, saved, inner))
        if summary.node.body is None:
            results = library_outcomes(summary.node)
        else:
            run.of(summary.node.body, given, self.previous)
            shape = self.graph.shape
            results = [o for v, _ in run.returns for o in outcomes(v, summary.node, shape, run)]
        escapes = {Target(t.node, t.sent) for done in inner.values() for t in done.escapes}
        results += [Outcome({}, (target,)) for target in sorted(escapes, key=str)]
        own = effects_of(summary, run, inner)
        if isinstance(given, RecordValue) and given.path == (STATE,):
            own.sees.update(((), k) for k in state if k in given.fields and _as_stored(k, state[k]))
        for failure in self._callbacks_failures(summary, state):
            own.fail((), failure)
        endings = list(self._endings(summary, _alike(results), state, own))
        effects.add(own, sure=True, within=(node,))
        targets = (target for ending in endings for target in ending.targets if not target.parent)
        effects.astray.update((t.node,) for t in targets if t.node not in self.graph.summaries)
        return endings

    def _replayed(self, position: Position, work: Work) -> Replayed:
        """With the results of its `@task` calls, under the names that base has saved them by."""
        evidence, base = self.simulator.evidence, position.graph
        summary = base.summaries.get(work.node)
        if not (evidence.watched and summary and summary.run.results):
            return Replayed(evidence, position, work)
        past = Run(self.simulator.lens, saved=Replayed(evidence, position, work, any_name=True))
        given = evidence.given(position, work, base, work.node, evidence.state(position, base))
        past.of(summary.node.body or (), given, evidence.previous(position))
        calls = ((event.slot, event.step) for event in past.events)
        names = {slot: step.name for slot, step in calls if isinstance(step, ir.RunTask)}
        return Replayed(evidence, position, work, names)

    def _callbacks_failures(self, summary: NodeSummary, state: State) -> Iterator[Failure]:
        """Those of the project's code that a library's node runs: its wrappers and its tools."""
        node = summary.node
        if not (node.wrappers or node.tools):
            return
        given = node_input(state, self.graph, node.name)
        for wrapper in node.wrappers:
            yield from self._runner(node.name).of(wrapper, given).failures
        # A finished chat may come to call any tool. For one under way, only its open calls count.
        possible = [(tool, unknown(ARGUMENTS)) for tool in summary.stateful_tools]
        for tool, arguments in possible if self.calls is None else self.calls:
            if body := node.tools.get(tool):
                run = self._runner(node.name)
                arguments = as_passed(run, arguments, node.signatures.get(tool), self.graph)
                tool_run(run, body, arguments, given)
                for value, _ in run.returns:
                    run.hand_out("reply", value, body)
                yield from (replace(failure, tool=tool) for failure in run.failures)

    def _endings(
        self, summary: NodeSummary, results: list[Outcome], state: State, own: SideEffects
    ) -> Iterator[Ending]:
        node, shape = summary.node.name, self.graph.shape
        for outcome in results:
            writes = dict(self._writes(node, outcome, state, own))
            for key in writes:
                echo = self.known_writes.get((node, key), ABSENT)
                if Run(self.simulator.lens).presence(echo):
                    writes[key] = echo
            ways = [(*outcome.way, *map(Target, self.graph.edges.get(node, ())))]
            for router in summary.routers:
                run = self._runner(node)
                if router.body is None:
                    run.returns.append((unknown("library"), ()))
                else:
                    run.of(router.body, node_input(state | writes, self.graph, node, router.input))
                chosen = [way for v, _ in run.returns for way in routes(v, router, shape, run)]
                note_failures(run, own)
                chosen = list({frozenset(way): way for way in chosen}.values())
                ways = [(*way, *more) for way in ways for more in chosen]
            yield from (Ending(node, writes, way) for way in ways)

    def _writes(
        self, node: str, outcome: Outcome, state: State, own: SideEffects
    ) -> Iterator[tuple[str, Value]]:
        keys, run = self.graph.shape.keys, self._runner(node)
        for name in keys if outcome.open else (name for name in outcome.update if name in keys):
            old, value = state[name], outcome.update.get(name, _maybe_given(name, ABSENT))
            if isinstance(value, Sym) and value.path == (STATE, name):
                continue  # handed back as it came
            if _as_stored(name, old):
                own.updates.add(((), name))
            if (
                run.watched
                and name in self.graph.outputs
                and self.graph is self.simulator.outermost
            ):
                run.hand_out("reply", value, keys[name])
            new: list[Value] = [option for option in options(value) if option is not ABSENT]
            if keys[name].channel != "plain":
                new = [self._reduced(run, name, held, o) for held in options(old) for o in new]
            yield name, either([*new, old] if ABSENT in options(value) else new)
        note_failures(run, own)

    def _subgraph(
        self, saved: tuple[Position, Work] | None, inner: dict[int, Forecast], event: Event
    ) -> Value:
        assert isinstance(event.step, ir.RunGraph)
        graph, simulator = self.graph.inner(event.step.graph), self.simulator
        caller = saved and saved[1].call(event.slot[:-1])
        position = (caller.inner or {}).get(event.slot[-1]) if caller else None
        key = (id(graph), origin(event.value))
        if position is not None:
            forecast = simulator.resumed(position, graph)
        elif key in simulator.started:
            forecast = simulator.started[key]
        else:
            forecast = _Graph(graph, simulator).start(_input_state(event.value, graph, simulator))
            simulator.started[key] = forecast
        inner[id(event)] = forecast
        if graph.shape.kind == "entrypoint":
            return unknown("result")
        return record({name: v for name, v in forecast.state.items() if name in graph.shape.keys})


def survivor(work: Work, position: Position, graph: GraphIndex) -> str | None:
    """The node that runs a saved task under `graph`, if any does."""
    if graph.shape.kind == "entrypoint":
        return next(iter(graph.shape.nodes))
    if work.sent or work.node == START:
        return work.node if work.node in graph.summaries else None
    if joins := position.joined(work.node):
        return work.node if any(channel in graph.joins for channel in joins) else None
    known = position.graph.shape.nodes.get(work.node)
    return graph.names.get(known.label if known else work.node)


def _with_writes(kind: str, held: object, writes: list[object]) -> object:
    merged = operations.apply("merge" if kind == "dict" else "concat", held, *writes)
    return Gap.UNPROVEN if isinstance(merged, Raised) else merged


def _last_write(position: Position, key: str, root: Frame) -> object:
    return [ABSENT, *pending_writes(position.frame(root), key)][-1]


def _input_state(given: Value, graph: GraphIndex, simulator: Simulator) -> State:
    state: State = {START: given}
    for name, key in graph.shape.keys.items():
        if isinstance(given, RecordValue) and (name in given.fields or given.rest is None):
            value = given.fields.get(name, ABSENT)
            watched = any(root_of(path) in simulator.evidence.watched for path in sources(value))
            merged = starts_empty(key) and value is not ABSENT and not watched
            state[name] = unknown("reduced", name) if merged else value
            state[name] = initial(key) if value is ABSENT else state[name]
        else:
            state[name] = unknown("input", name)
    return state


def _alike(results: list[Outcome]) -> list[Outcome]:
    """Merges outcomes that lead to the same nodes, once there are too many to follow apart."""
    if len(results) <= 4:
        return results
    groups: dict[frozenset[Target], list[Outcome]] = {}
    for outcome in results:
        groups.setdefault(frozenset(outcome.way), []).append(outcome)
    return [
        Outcome(
            {
                name: either(outcome.update.get(name, ABSENT) for outcome in group)
                for name in dict.fromkeys(name for outcome in group for name in outcome.update)
            },
            group[0].way,
            any(outcome.open for outcome in group),
        )
        for group in groups.values()
    ]
