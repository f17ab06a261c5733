"""Fuzzes the reader: `python -m benchmarks.fuzz.evaluator -max_total_time=600 -timeout=20`.

Needs `pip install atheris`. Other arguments go to libFuzzer. Random bytes are seldom Python, so
they choose the productions of a small grammar instead. Any exception is a fault: input that the
reader cannot resolve must come back as doubt.
"""

import hashlib
import re
import sys
import warnings

import atheris

with atheris.instrument_imports(include=["lgcompat.reader.python", "lgcompat.reader.graphs"]):
    from lgcompat.reader import limits
    from lgcompat.reader.files import Files
    from lgcompat.reader.python.source import Sources
    from lgcompat.reader.reading import Session
    from lgcompat.reader.request import Entry, Request
    from lgcompat.sources.revision import File

limits.MAX_STATEMENT_STEPS = 500  # endless loops are common here, and would take all the time

PRELUDE = """\
import asyncio, copy, enum, functools, itertools, os
from typing import *
from langgraph.graph import END, START, StateGraph
from langchain.agents import create_agent
from pydantic import BaseModel, Field
class S(TypedDict):
    key: str
def f(state): ...
a, b, c = ["x", "y"], {"x": f}, os.getenv("C")
g = StateGraph(S)
"""
# Capital E, N and B stand for an expression, a name and an indented block.
NAMES = ["a", "b", "c", "f", "g", "S"]
ATOMS = [
    *NAMES,
    "'x'",
    "''",
    "0",
    "-1",
    "2",
    "1.5",
    "None",
    "True",
    "...",
    "b'x'",
    "[]",
    "{}",
    "()",
]
EXPRESSIONS = """\
[E, E]; (E, E); {E, E}; {E: E}; [*E]; {**E}; E[E]; E[E:E]; E[::E]; E(); E(E); E(E, x=E); E(*E, **E)
(E + E); (E * E); (E % E); (E | E); (E - E); (E ** E); (not E); (E and E); (E or E); (E == E)
(E in E); (E < E); (E is E); (E if E else E); (N := E); (lambda N: E); (lambda *N: E); f"{N}{N:>3}"
[E for N in E if E]; {E: E for N in E}; (E for N, N in E); (yield E); (await E); E.__name__; E.x
E.append(E); E.extend(E); E.pop(); E.pop(E); E.insert(E, E); E.remove(E); E.sort(); E.update(E)
E.get(E); E.setdefault(E, E); E.items(); E.copy(); E.join(E); E.format(E); E.split(E); E.index(E)
E.replace(E, E); E.value; E.nodes; E.builder; list(E); set(E); dict(E); range(E); zip(E, E); len(E)
enumerate(E, E); sorted(E, key=E); map(E, E); filter(E, E); next(E); iter(E); getattr(E, E, E)
setattr(E, E, E); hasattr(E, E); isinstance(E, E); type(E); type(E, E, E); str(E); int(E); max(E)
super(); globals(); property(E); classmethod(E); functools.partial(E, E); functools.wraps(E)
functools.cache(E); functools.reduce(E, E); itertools.product(E, E); copy.deepcopy(E); enum.auto()
enum.Enum; BaseModel; Field(E, ge=E); TypedDict(E, E); Annotated[E, E]; Literal[E]; Optional[E]
StateGraph(E); g.compile(); E.compile(interrupt_before=E); create_agent(E, E, middleware=E)
g.add_node(E); g.add_node(E, E); g.add_edge(E, E); g.add_sequence(E)
g.add_conditional_edges(E, E, E)
"""
STATEMENTS = """\
E; N = E; N += E; N, *N = E; N[E] = E; N.x = E; N: E; N: E = E; del N; del N[E]; return E; raise
break; continue; global N; from other import N; from other import *; import other as N
if E:B; if E:B|else:B; for N in E:B; while E:B; with E as N:B; try:B|except E:B
def N(N, x=E):B; def N(N: E) -> E:B; @E|def N(*N):B; class N(E):B; @E|class N:B
def __init__(N, N):B; def __iter__(N):B; def __getattr__(N, N):B; def __new__(N):B
g.add_node(E, E); g.add_node(E); g.add_node(f); g = StateGraph(E); g = StateGraph(S)
"""
HOLE = re.compile(r"\b[ENB]\b|\|(?=\w)")


class Writer:
    def __init__(self, data):
        self.bytes = iter(data)

    def pick(self, choices):
        if isinstance(choices, str):
            choices = re.split(r"; |\n", choices.strip())
        return choices[next(self.bytes, 0) % len(choices)]

    def fill(self, template, depth, indent):
        def hole(match):
            if match[0] == "N":
                return self.pick(NAMES)
            if match[0] == "B":
                return self.block(depth + 1, f"{indent} ")
            if match[0] == "|":
                return f"\n{indent}"
            if depth > 4 or next(self.bytes, 0) < 128:
                return f"({self.pick(ATOMS)})"
            return self.fill(self.pick(EXPRESSIONS), depth + 1, indent)

        return HOLE.sub(hole, template)

    def block(self, depth, indent):
        count = 1 + next(self.bytes, 0) % (3 if depth else 8)
        lines = (self.pick(STATEMENTS) if depth < 3 else "E" for _ in range(count))
        return "".join(f"\n{indent}{self.fill(line, depth, indent)}" for line in lines)


def project_from(data):
    writer = Writer(data)
    graph, other = writer.block(0, ""), writer.block(1, "")
    return {"graph.py": f"{PRELUDE}{graph}\n", "other.py": f"from graph import *{other}\n"}


def try_one(data):
    contents = {path: text.encode() for path, text in project_from(data).items()}
    listing = {p: File(hashlib.sha1(c).hexdigest(), len(c), "file") for p, c in contents.items()}
    sources = Sources(Files(listing, lambda *_: contents, {}), {}, {}, lambda path: None)
    Session(sources, Request(only=(Entry("g", "graph.py:g"),)), forgiving=False).read()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # Left to itself, libFuzzer would still be trying inputs of a few bytes at the end.
    atheris.Setup([*sys.argv, "-len_control=0"], atheris.instrument_func(try_one))
    atheris.Fuzz()
