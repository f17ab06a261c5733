"""Reads small projects in this process, so that a fault in the reader shows its traceback."""

import textwrap

from lgcompat.reader.files import Files
from lgcompat.reader.python.source import Sources
from lgcompat.reader.reading import Session
from lgcompat.reader.request import Entry, Request
from lgcompat.sources.revision import File
from lgcompat_rules.simulate.walk import steps

PRELUDE = "from langgraph.graph import START, StateGraph\nfrom langgraph.types import interrupt\n"


def reading_of(files, *code):
    """`code` is appended to graph.py, whose variable `graph` is read."""
    files = files | {"graph.py": "\n".join([files["graph.py"], *map(textwrap.dedent, code)])}
    content = {path: text.encode() for path, text in files.items()}
    known = Files({path: File(path) for path in content}, lambda *_: content, {})
    request = Request(only=(Entry("graph", "graph.py:graph"),))
    return Session(Sources(known, {}, {}, lambda _: None), request, forgiving=False).read()


def graph_of(files, *code):
    return reading_of(files, *code).graphs["graph"]


def node_body(*code, files=None):
    """The body of whatever the code calls `node`."""
    build = "graph = StateGraph(dict).add_node('node', node)"
    return graph_of({"graph.py": PRELUDE, **(files or {})}, *code, build).shape.nodes["node"].body


def steps_of(body, kind):
    return [step for step in steps(body) if isinstance(step, kind)]
