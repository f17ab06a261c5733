"""Parsing files within limits, and where in a file each piece of syntax stands."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cached_property, lru_cache
from importlib.util import decode_source
from typing import Any, TypeVar

import libcst as cst
from libcst._nodes.internal import CodegenState

from lgcompat.reader.files import Files, Unreadable
from lgcompat.reader.limits import MAX_CHAIN, MAX_NESTING, MAX_SOURCE_BYTES
from lgcompat.reader.memory import remembered
from lgcompat.reader.python.syntax import walk
from lgcompat.reader.results import Results
from lgcompat_rules.model.place import Place

T = TypeVar("T")

_EXCERPT = 60
_STRING_OR_COMMENT = re.compile(
    r"""#.*|"{3}(?:[^"\\]++|\\[\s\S]|"(?!""))*+(?:"{3})?|'{3}(?:[^'\\]++|\\[\s\S]|'(?!''))*+(?:'{3})?"""
    r"""|"(?:[^"\\\n]++|\\[\s\S])*+"?|'(?:[^'\\\n]++|\\[\s\S])*+'?"""
)
_NESTING = re.compile(r"\\?\n|[][(){},;.+*/%@&|^~<>-]|\b(?:not|and|or|else|lambda|await)\b")


class Source:
    def __init__(self, path: str, text: str, tree: cst.Module) -> None:
        self.path = path
        self.text = text
        self.tree = tree
        self._quoted: dict[cst.CSTNode, cst.CSTNode] = {}
        self._places: dict[cst.CSTNode | int, Place] = {}  # one object for each line
        self._has: dict[re.Pattern[str], bool] = {}

    def has(self, pattern: re.Pattern[str]) -> bool:
        if pattern not in self._has:
            self._has[pattern] = bool(pattern.search(self.text))
        return self._has[pattern]

    def stand_in(self, parsed: cst.CSTNode, string: cst.CSTNode) -> None:
        """Code that was parsed out of a string is placed where the string is."""
        self._quoted.update(dict.fromkeys(walk(parsed), self._quoted.get(string, string)))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def rebound(self) -> frozenset[str]:
        """The globals that a function may assign to."""
        declared = " ".join(re.findall(r"global (?<!\wglobal )([\w, ]*)", self.text))
        return frozenset(re.findall(r"\w+", declared))

    @cached_property
    def folders(self) -> frozenset[str]:
        """The words that could be parts of a path in one of its strings."""
        return frozenset(re.findall(r"""(?<=["'/])[\w.-]+(?=["'/])""", self.text))

    @cached_property
    def _positions(self) -> _Positions:
        return _Positions(self.tree)

    def place(self, node: cst.CSTNode) -> Place:
        if node not in self._places:
            line = self.span(node)[0]
            self._places[node] = self._places.setdefault(line, Place(self.path, line))
        return self._places[node]

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        """First and last line. A call in a chain starts at its method, a `def` at its name."""
        first = node = self._quoted.get(node, node)
        if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute):
            first = node.func.attr
        elif isinstance(node, cst.FunctionDef | cst.ClassDef):
            first = node.name
        return self._positions.lines(first, node)

    def excerpt(self, node: cst.CSTNode) -> str:
        if isinstance(node, cst.FunctionDef | cst.ClassDef):
            return node.name.value
        code = " ".join(self.tree.code_for_node(node).split()).replace("`", "'").rstrip(",")
        return code if len(code) <= _EXCERPT else f"{code[: _EXCERPT - 3]}..."


class _Positions(CodegenState):
    """Lines alone, at a fraction of what libcst's PositionProvider costs."""

    def __init__(self, tree: cst.Module) -> None:
        super().__init__(tree.default_indent, tree.default_newline)
        self.starts: dict[cst.CSTNode, int] = {}
        self.ends: dict[cst.CSTNode, int] = {}
        self.add_token = self.tokens.append  # type: ignore[method-assign,assignment]
        tree._codegen(self)
        breaks = map(str.count, self.tokens, itertools.repeat("\n"))
        self.line_at = list(itertools.accumulate(breaks, initial=1))
        self.tokens.clear()

    def before_codegen(self, node: cst.CSTNode) -> None:
        self.starts[node] = len(self.tokens)

    def after_codegen(self, node: cst.CSTNode) -> None:
        if type(node) is cst.Call or type(node) is cst.AnnAssign:
            self.ends[node] = len(self.tokens)

    def record_syntactic_position(self, node: cst.CSTNode, **_: object) -> Any:
        self.starts[node] = len(self.tokens)  # past the blank lines and comments that lead it
        return _NOTHING

    def lines(self, first: cst.CSTNode, last: cst.CSTNode) -> tuple[int, int]:
        start = self.starts.get(first, 0)
        return self.line_at[start], self.line_at[self.ends.get(last, start)]


_NOTHING = nullcontext()


class Sources:
    """Parses each file once, however many graphs and revisions hold it."""

    def __init__(
        self,
        files: Files,
        parsed: dict[tuple[str, str], Source],
        fatal: Mapping[str, str],
        announce: Callable[[str], None],
        results: Results | None = None,
    ) -> None:
        self.files = files
        self._parsed = parsed
        self._fatal = fatal  # files that ended an earlier worker, and how
        self._announce = announce  # tells the parent which file to blame; "" for none
        self._results = None if fatal else results  # a crash may be the machine's fault

    def recall(self, work: tuple[object, ...], compute: Callable[[], T]) -> T:
        """The result of `compute`, or of the same work on files that it could not tell apart."""
        return self._results.recall(self.files, work, compute) if self._results else compute()

    def get(self, path: str) -> Source:
        content = self.files.read(path, MAX_SOURCE_BYTES)
        key = (path, self.files.blob(path))
        if key not in self._parsed:
            self._parsed[key] = self._parse(path, content)
        return self._parsed[key]

    def _parse(self, path: str, content: bytes) -> Source:
        simplify = "Break up its longest or most deeply nested expression."
        if path in self._fatal:
            raise Unreadable(f"`{path}` {self._fatal[path]}", simplify, Place(path, 1))
        try:
            text = decode_source(content)
        except (SyntaxError, UnicodeError, LookupError):
            reason = f"`{path}` is not in UTF-8 or in an encoding that it declares"
            raise Unreadable(reason, "Save it as UTF-8.", Place(path, 1)) from None
        if excess := _too_deep(text):
            raise Unreadable(f"`{path}` {excess[1]}", simplify, Place(path, excess[0]))
        self._announce(path)
        try:
            return Source(path, text, _parse_module(text))
        except (cst.ParserSyntaxError, cst.CSTValidationError, ValueError) as error:
            place = Place(path, _error_line(text, error))
            reason = f"`{path}` has a syntax error at line {place.line}"
            raise Unreadable(reason, "Correct the syntax.", place) from None
        finally:
            self._announce("")


def _parse_module(text: str) -> cst.Module:
    try:
        return cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        if "line continuation" not in error.message:
            raise
    # Python accepts a line that holds only a backslash, and libcst does not.
    return cst.parse_module(re.sub(r"(?m)^[ \t]*\\$", "", text))


def _too_deep(text: str) -> tuple[int, str] | None:
    """The line at which the parser would crash or crawl, and the limit that it goes past."""
    code = _STRING_OR_COMMENT.sub(lambda match: "\\\n" * match[0].count("\n"), text)
    line, chain, outer = 1, 0, list[int]()
    for token in _NESTING.findall(code):
        if token[-1] == "\n":
            line += 1
            chain = 0 if token == "\n" and not outer else chain
        elif token in ",;":
            chain = 0
        elif token in ")]}":
            chain = outer.pop() if outer else 0
        elif (chain := chain + 1) > MAX_CHAIN:
            return line, f"has an expression past the limit of {MAX_CHAIN:,} operators"
        elif token in "([{":
            outer.append(chain)
            chain = 0
            if len(outer) > MAX_NESTING:
                return line, f"nests brackets deeper than the limit of {MAX_NESTING}"
    return None


def _error_line(text: str, error: Exception) -> int:
    # libcst gives line 1 for every tokenizer error, and often the line after for the rest.
    try:
        ast.parse(text)
    except SyntaxError as found:
        return found.lineno or 1
    except (ValueError, RecursionError):
        pass
    return getattr(error, "raw_line", 1)


@lru_cache(maxsize=2_000)
def parse_annotation(text: str) -> cst.BaseExpression | None:
    """A quoted annotation. Its length is bounded so that it cannot take the parser down."""
    if len(text) > 2_000 or _too_deep(text):
        return None
    try:
        return cst.parse_expression(f"({text.strip()})")
    except (cst.ParserSyntaxError, cst.CSTValidationError, ValueError):
        return None


@remembered
def global_setters(source: Source) -> dict[str, list[cst.FunctionDef]]:
    """For each name, the functions that declare it `global`."""
    found: dict[str, list[cst.FunctionDef]] = {}
    if source.rebound:
        for function in walk(source.tree, (cst.FunctionDef, cst.SimpleStatementLine)):
            if type(function) is cst.FunctionDef:
                for node in walk(function.body, (cst.Assign, cst.Expr, cst.Return)):
                    for item in node.names if type(node) is cst.Global else ():
                        found.setdefault(item.name.value, []).append(function)
    return found
