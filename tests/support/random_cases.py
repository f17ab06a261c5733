"""Cases for the oracle: a random project, a random edit, and threads paused at random points."""

import copy
import json
import random
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path

import yaml

START, END = "__start__", "__end__"


@dataclass
class Step:
    """A node. Its `topic` stays the same when it is renamed."""

    name: str
    topic: str
    asks: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    defer: bool = False
    stops: bool = False
    inner: "Flow | None" = None
    old_name: str = ""  # kept beside the new one


@dataclass
class Fork:
    """Chains that run side by side and join, or of which the input picks one."""

    chains: list[list[Step]]
    together: bool
    joined: list[int]


@dataclass
class Flow:
    parts: list[Step | Fork]
    keys: list[str]
    required: list[str] = field(default_factory=list)

    def chains(self):
        forks = (part for part in self.parts if isinstance(part, Fork))
        return [self.parts, *(chain for fork in forks for chain in fork.chains)]

    def steps(self):
        return [part for chain in self.chains() for part in chain if isinstance(part, Step)]

    def flows(self):
        return [self, *(flow for step in self.steps() if step.inner for flow in step.inner.flows())]


class Maker:
    def __init__(self, seed):
        self.random, self._numbers = random.Random(seed), count()

    def name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def chance(self, odds):
        return self.random.random() < odds

    def step(self, keys, readable, depth=0):
        name = self.name("n")
        if depth and self.chance(0.15):
            return Step(name, name, inner=self.flow(depth - 1))
        step = Step(name, name, [self.name("q") for _ in range(self.random.choice([0, 1, 1, 2]))])
        step.reads = [key for key in readable if self.chance(0.25)]
        step.stops = not step.asks and self.chance(0.15)
        if self.chance(0.5):
            keys.append(self.name("k"))
            step.writes = keys[-1:]
        return step

    def flow(self, depth):
        flow, readable = Flow([], []), []
        for index in range(self.random.randint(2, 4)):
            if index and self.chance(0.3):
                sizes = [self.random.randint(1, 2) for _ in range(2)]
                chains = [[self.step(flow.keys, readable) for _ in range(n)] for n in sizes]
                flow.parts.append(Fork(chains, self.chance(0.6), [0, 1]))
            flow.parts.append(step := self.step(flow.keys, readable, depth))
            readable += step.writes
        return flow

    def edit_flow(self, root):
        """Makes one edit, unless the one drawn has nothing to apply to."""
        pick, flow = self.random.choice, self.random.choice(root.flows())
        step, chain = pick(flow.steps()), pick(flow.chains())
        index = self.random.randrange(len(chain))
        neighbours = chain[max(0, index - 1) : index + 2]
        plain = all(isinstance(part, Step) for part in neighbours)
        forks = [part for part in flow.parts if isinstance(part, Fork) and part.together]
        writers = [part for part in flow.parts if isinstance(part, Step) and not part.inner]
        key = pick(flow.keys) if flow.keys else None
        match pick(EDITS):
            case "rename":
                step.name = self.name("n")
            case "rename safely" if not step.old_name:
                step.old_name, step.name = step.name, self.name("n")
            case "remove" if plain and len(chain) > 1:
                _forget(flow, chain.pop(index).writes, declared=False)
            case "insert":
                chain.insert(index, self.step(flow.keys, []))
            case "swap" if (
                plain and index and not set(chain[index].reads) & set(chain[index - 1].writes)
            ):
                chain[index - 1 : index + 1] = chain[index], chain[index - 1]
            case "reorder join" if forks:
                pick(forks).joined.reverse()
            case "defer" if step in flow.parts:
                step.defer = not step.defer
            case "breakpoint":
                step.stops = not step.stops
            case "remove key" if key:
                _forget(flow, [key], declared=True)
            case "rename key" if key:
                new = self.name("k")
                for names in flow.keys, *(n for s in flow.steps() for n in (s.reads, s.writes)):
                    names[:] = [new if name == key else name for name in names]
            case "read new key" if len(writers) > 1:
                first, second = sorted(self.random.sample(range(len(writers)), 2))
                flow.keys.append(new := self.name("k"))
                writers[first].writes.append(new)
                writers[second].reads.append(new)
            case "add key":
                flow.keys.append(self.name("k"))
            case "require key" if flow is root:
                flow.required.append(self.name("k"))
            case "swap questions":
                step.asks.reverse()
            case "insert question" if not step.inner:
                step.asks.insert(self.random.randint(0, len(step.asks)), self.name("q"))
            case "remove question" if step.asks:
                step.asks.remove(pick(step.asks))

    def calls(self):
        """An entrypoint's lines: ("ask", question) or (task's name, its topic, its argument)."""
        tasks = [self.name("t") for _ in range(2)]
        lines = [("ask", self.name("q")) for _ in range(self.random.randint(1, 3))]
        for _ in range(self.random.randint(1, 4)):
            task = self.random.choice(tasks)
            lines.insert(self.random.randint(0, len(lines)), (task, task, self.name("x")))
        return lines

    def edit_calls(self, lines):
        index, task = self.random.randrange(len(lines)), self.name("t")
        match self.random.choice(["task", "ask", "remove", "swap", "rename"]):
            case "task":
                lines.insert(index + self.chance(0.5), (task, task, self.name("x")))
            case "ask":
                lines.insert(index + self.chance(0.5), ("ask", self.name("q")))
            case "remove" if len(lines) > 1:
                del lines[index]
            case "swap" if index:
                lines[index - 1 : index + 1] = lines[index], lines[index - 1]
            case "rename" if (old := lines[index][0]) != "ask":
                lines[:] = [(task, *line[1:]) if line[0] == old else line for line in lines]


# fmt: off
EDITS = [
    "rename", "rename", "rename safely", "remove", "insert", "swap", "swap", "reorder join",
    "defer", "breakpoint", "remove key", "rename key", "read new key", "add key", "require key",
    "swap questions", "insert question", "remove question",
]
# fmt: on


def _forget(flow, keys, declared):
    if declared:
        flow.keys[:] = [key for key in flow.keys if key not in keys]
    for names in (names for step in flow.steps() for names in (step.reads, step.writes)):
        names[:] = [name for name in names if name not in keys]


def _function(step, style):
    def read(key):
        return f"state[{key!r}]" if style == "typeddict" else f"state.{key}"

    lines = [f"def run_{step.topic}(state):"]
    lines += [f"    interrupt('What about {question}?')" for question in step.asks]
    lines += [f"    assert {read(key)} != 'never'" for key in step.reads]
    lines += [f"    print(f'did {step.topic} for {{{read('who').replace(chr(39), chr(34))}}}')"]
    return [*lines, f"    return {{{', '.join(f'{k!r}: {step.topic!r}' for k in step.writes)}}}"]


def _state(flow, name, style):
    base = {"typeddict": "(TypedDict, total=False)", "pydantic": "(BaseModel)", "dataclass": ""}
    default = "" if style == "typeddict" else " | None = None"
    fields = ["who: str", "turn: int", *(f"{key}: str" for key in flow.required)]
    fields += [f"{key}: str{default}" for key in flow.keys]
    decorator = ["@dataclass"] * (style == "dataclass")
    return [*decorator, f"class State_{name}{base[style]}:", *(f"    {f}" for f in fields)]


def _graph(flow, name, style):
    lines, edges = _state(flow, name, style), []
    for step in flow.steps():
        lines += (
            _graph(step.inner, f"run_{step.topic}", style) if step.inner else _function(step, style)
        )
    lines.append(f"builder = StateGraph(State_{name})")
    for step in flow.steps():
        for alias in filter(None, (step.name, step.old_name)):
            lines.append(f"builder.add_node({alias!r}, run_{step.topic}, defer={step.defer})")

    def names(step):
        return [START] if step is None else list(filter(None, (step.name, step.old_name)))

    for before, part in pairwise([None, *flow.parts]):
        if isinstance(before, Fork):
            ends = [before.chains[index][-1] for index in before.joined]
            if before.together:
                edges.append(([end.name for end in ends], part.name))
            else:
                edges += [(alias, part.name) for end in ends for alias in names(end)]
        elif isinstance(part, Step):
            edges += [(alias, part.name) for alias in names(before)]
        else:
            links = (pair for chain in part.chains for pair in pairwise(chain))
            edges += [(alias, b.name) for a, b in links for alias in names(a)]
            firsts = [chain[0].name for chain in part.chains]
            turn = "state['turn']" if style == "typeddict" else "state.turn"
            router = f"lambda state: {firsts[0]!r} if {turn} > 0 else {firsts[1]!r}"
            for alias in names(before):
                if part.together:
                    edges += [(alias, first) for first in firsts]
                else:
                    lines.append(f"builder.add_conditional_edges({alias!r}, {router}, {firsts})")
    lines += [f"builder.add_edge({source!r}, {target!r})" for source, target in edges]
    stops = [alias for step in flow.steps() if step.stops for alias in names(step)]
    return [*lines, f"{name} = builder.compile(interrupt_before={stops})"]


def _entrypoint(calls):
    lines = []
    for name, topic in dict.fromkeys(call[:2] for call in calls if call[0] != "ask"):
        lines += ["@task", f"def {name}(who, x):", f"    print(f'did {topic} {{x}} for {{who}}')"]
        lines.append("    return x")
    lines += ["@entrypoint()", "def graph(request):"]
    for call in calls:
        asks = call[0] == "ask"
        line = (
            f"interrupt('What about {call[1]}?')"
            if asks
            else f"{call[0]}(request['who'], {call[2]!r}).result()"
        )
        lines.append(f"    {line}")
    return lines


HEADER = """\
from dataclasses import dataclass
from typing import TypedDict
from langgraph.func import entrypoint, task
from langgraph.graph import StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel
"""


def _replaces_a_question(before, after):
    def questions(model):
        if isinstance(model, list):
            return {"": [line[1] for line in model if line[0] == "ask"]}
        return {step.topic: step.asks for flow in model.flows() for step in flow.steps()}

    old, new = questions(before), questions(after)
    pairs = ((set(asks), set(new.get(topic, ()))) for topic, asks in old.items())
    return any(asked - asks and asks - asked for asked, asks in pairs)


def write_case(seed: int, directory: Path) -> Path:
    maker = Maker(seed)
    style = maker.random.choice(["typeddict"] * 4 + ["pydantic", "dataclass", "entrypoint"])
    before = maker.calls() if style == "entrypoint" else maker.flow(depth=2)
    after, edits = copy.deepcopy(before), maker.random.choice([1, 1, 2])
    while edits:
        earlier = copy.deepcopy(after)
        (maker.edit_calls if style == "entrypoint" else maker.edit_flow)(after)
        edits -= after != earlier
    case = directory / f"random-{seed}"
    for side, model in ("before", before), ("after", after):
        lines = _entrypoint(model) if style == "entrypoint" else _graph(model, "graph", style)
        (case / side).mkdir(parents=True)
        (case / side / "graph.py").write_text(HEADER + "\n".join(lines) + "\n")
        manifest = {"dependencies": ["."], "graphs": {"flow": "./graph.py:graph"}}
        (case / side / "langgraph.json").write_text(json.dumps(manifest))
    answers = {"answer": {f"q{n}?": f"a{n}" for n in range(int(maker.name("")))}}
    threads = []
    for pauses in maker.random.sample(range(7), 3):
        turn = maker.random.randint(0, 1)
        drive = [{"input": {"who": "first", "turn": turn}}, *[answers] * pauses]
        next_turn = {"input": {"who": "second", "turn": turn}}
        threads.append(
            {"id": f"t{pauses}", "drive": drive, "continue": answers, "next_turn": next_turn}
        )
    spec = {"graph": "flow", "answers": answers["answer"], "threads": threads}
    if _replaces_a_question(before, after):
        spec["undecidable"] = True  # nothing tells it from a question that is only reworded
    (case / "case.yaml").write_text(yaml.safe_dump(spec))
    return case
