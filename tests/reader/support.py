"""Reading sources in this process, where a fault in the reader shows its traceback."""

import hashlib
from pathlib import Path
from textwrap import dedent

from lgcompat.reader.files import Files
from lgcompat.reader.python.source import Sources
from lgcompat.reader.reading import Session
from lgcompat.reader.request import Entry, Request
from lgcompat.reader.results import Results
from lgcompat.sources.revision import File
from lgcompat_rules.model.shape import Shape

PRELUDE = """\
import os
from typing import *
from langgraph.graph import END, START, MessagesState, StateGraph

class State(TypedDict):
    order: str

def step(state): ...

"""


class Link(str):
    """As a file's content: the target of a symbolic link."""


class Memory(dict):
    """Takes the place of the cache's directory."""

    put = dict.__setitem__


def read(files, kept=None, announce=lambda path: None, /, **request):
    contents = {
        path: text if isinstance(text, bytes) else dedent(text).encode()
        for path, text in files.items()
    }
    listing = {
        path: File(
            hashlib.sha1(data).hexdigest(),
            len(data),
            "symlink" if isinstance(files[path], Link) else "file",
        )
        for path, data in contents.items()
    }

    def fetch(needed, spare):
        return {path: contents[path] for path in (*needed, *spare)}

    results = None if kept is None else Results(kept)
    sources = Sources(Files(listing, fetch, {}), {}, {}, announce, results)
    return Session(sources, Request(**request), forgiving=False).read()


def files_of(directory: Path):
    paths = (p for p in directory.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def graph_of(code, others=None, entry="graph", **request):
    """The graph that `graph.py` defines, after the prelude."""
    files = {"graph.py": PRELUDE + dedent(code), **(others or {})}
    return read(files, only=(Entry("g", f"graph.py:{entry}"),), **request).graphs["g"]


def shape_of(code, others=None, entry="graph", **request):
    shape = graph_of(code, others, entry, **request).shape
    assert isinstance(shape, Shape), shape
    return shape


def outline(shape):
    """Its nodes in one line: `a b? ...` has a for sure, b possibly, and maybe others."""
    names = [name if node.certain else f"{name}?" for name, node in shape.nodes.items()]
    return " ".join(sorted(names) + ([] if shape.complete else ["..."]))
