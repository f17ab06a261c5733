"""One Python file being edited: its libcst tree, and splices that leave all else byte for byte."""

import io
import re
import tokenize
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

import libcst as cst
from libcst._nodes.internal import CodegenState
from libcst.metadata import MetadataWrapper, Scope, ScopeProvider

from lgcompat.errors import Refusal
from lgcompat_rules.model.finding import quoted

Node = TypeVar("Node", bound=cst.CSTNode)
Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement


class _Layout(CodegenState):
    """Each node's tokens and parent, from one pass. libcst's metadata takes several."""

    def __init__(self, tree: cst.Module) -> None:
        super().__init__(tree.default_indent, tree.default_newline)
        self.starts: dict[cst.CSTNode, int] = {}
        self.ends: dict[cst.CSTNode, int] = {}
        self.parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self._open: list[cst.CSTNode] = []
        tree._codegen(self)

    def before_codegen(self, node: cst.CSTNode) -> None:
        self.starts[node] = len(self.tokens)
        if self._open:
            self.parents[node] = self._open[-1]
        self._open.append(node)

    def after_codegen(self, node: cst.CSTNode) -> None:
        self.ends[self._open.pop()] = len(self.tokens)


class Document:
    """`tree` is parsed from `content` with every line ending made a line feed."""

    def __init__(self, path: str, content: bytes, tree: cst.Module) -> None:
        self.path = path
        self.tree = tree.with_changes(has_trailing_newline=True)
        self._content = content
        self._layout = _Layout(self.tree)
        self._offsets = list(accumulate(map(len, self._layout.tokens), initial=0))
        self.text = "".join(self._layout.tokens)
        self._breaks = [match.start() for match in re.finditer("\n", self.text)]
        self.nodes = list(self._layout.starts)  # in their written order
        self._kinds: dict[type, list[Any]] = {}
        for node in self.nodes:
            self._kinds.setdefault(type(node), []).append(node)
        self.splices: list[tuple[int, int, str]] = []

    def start(self, node: cst.CSTNode) -> int:
        return self._offsets[self._layout.starts[node]]

    def end(self, node: cst.CSTNode) -> int:
        return self._offsets[self._layout.ends[node]]

    def line(self, node: cst.CSTNode) -> int:
        """As the reader counts it: a call is at its method, and a definition at its name."""
        if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute):
            node = node.func.attr
        elif isinstance(node, cst.FunctionDef | cst.ClassDef):
            node = node.name
        return bisect_left(self._breaks, self.start(node)) + 1

    def code(self, node: cst.CSTNode) -> str:
        """Without the indentation of the blocks around it."""
        return self.tree.code_for_node(node)

    def all(self, kind: type[Node], within: cst.CSTNode | None = None) -> list[Node]:
        """Every node of exactly this kind."""
        found: list[Node] = self._kinds.get(kind, [])
        if within is None:
            return list(found)
        first, last = (
            bisect_left(found, at, key=self.start) for at in (self.start(within), self.end(within))
        )
        return [node for node in found[first:last] if self.holds(within, node)]

    @cached_property
    def _scopes(self) -> Mapping[cst.CSTNode, Scope | None]:
        return MetadataWrapper(self.tree, unsafe_skip_copy=True).resolve(ScopeProvider)

    def scope(self, node: cst.CSTNode) -> Scope:
        return next(s for n in self.lineage(node) if (s := self._scopes.get(n)) is not None)

    @cached_property
    def reads(self) -> set[cst.Name]:
        """The names that stand for a variable, and not for an attribute or a keyword."""
        scopes = (scope for scope in set(self._scopes.values()) if scope is not None)
        nodes = (access.node for scope in scopes for access in scope.accesses)
        # `a.b` is one access where `import a.b` binds it.
        return {name for node in nodes for name in self.all(cst.Name, node)[:1]}

    def at(self, kind: type[Node], line: int) -> list[Node]:
        return [node for node in self.all(kind) if self.line(node) == line]

    def holds(self, outer: cst.CSTNode, node: cst.CSTNode) -> bool:
        return self.start(outer) <= self.start(node) and self.end(node) <= self.end(outer)

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return self._layout.parents.get(node)

    def lineage(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """The node, then all that is around it."""
        current: cst.CSTNode | None = node
        while current is not None:
            yield current
            current = self.parent(current)

    def enclosing(self, node: cst.CSTNode, kind: type[Node]) -> Node | None:
        return next((n for n in self.lineage(node) if isinstance(n, kind) and n is not node), None)

    def statements(self, node: cst.CSTNode) -> list[Statement]:
        """The statements that hold it, from the innermost to the one at the top level."""
        return [
            found
            for found in self.lineage(node)
            if isinstance(found, Statement)
            and isinstance(self.parent(found), cst.Module | cst.IndentedBlock)
        ]

    def siblings(self, statement: Statement) -> list[Statement]:
        block = self.parent(statement)
        assert isinstance(block, cst.Module | cst.IndentedBlock)
        return [found for found in block.body if isinstance(found, Statement)]

    def indent(self, statement: Statement) -> str:
        blocks = [n for n in self.lineage(statement) if isinstance(n, cst.IndentedBlock)]
        return "".join(block.indent or self.tree.default_indent for block in reversed(blocks))

    def margin(self, offset: int) -> str:
        """What stands before an offset on its line."""
        return self.text[self.text.rfind("\n", 0, offset) + 1 : offset]

    def literal(self, text: str) -> str:
        """A string, in the quotes that the file prefers."""
        short = [s.quote for s in self.all(cst.SimpleString) if len(s.quote) == 1]
        single = short.count("'") * 2 > len(short)
        spelt = repr(text)
        return spelt if single or '"' in text else f'"{spelt[1:-1]}"'

    def indented(self, code: str, indent: str) -> str:
        """Statements, indented as this file is. The inside of a string stays as it was."""
        state = CodegenState(self.tree.default_indent, "\n")
        state.increase_indent(indent)
        cst.parse_module(code + "\n")._codegen(state)
        return re.sub(f"(?m)^{indent}$", "", "".join(state.tokens)).rstrip("\n") + "\n"

    def insert(self, offset: int, text: str) -> None:
        self.splice(offset, offset, text)

    def replace(self, node: cst.CSTNode, text: str) -> None:
        self.splice(self.start(node), self.end(node), text)

    def splice(self, start: int, end: int, text: str) -> None:
        self.splices.append((start, end, text))

    def add_after(self, statement: Statement, code: str, gap: int = 0) -> None:
        self.insert(self.end(statement), "\n" * gap + self.indented(code, self.indent(statement)))

    def add_before(self, statement: Statement, code: str, gap: int = 0) -> None:
        """Above its comments, with `gap` blank lines on either side."""
        blank = next(
            (n for n, line in enumerate(statement.leading_lines) if line.comment),
            len(statement.leading_lines),
        )
        above = "" if statement is self.siblings(statement)[0] else "\n" * gap
        code = self.indented(code, self.indent(statement))
        self.insert(self.start(statement), above + code + "\n" * (gap - blank))

    def append(self, code: str, gap: int) -> None:
        if self.tree.body:
            self.add_after(self.tree.body[-1], code, gap)
        else:
            self.insert(len(self.text) if self._content else 0, self.indented(code, ""))

    def edited(self) -> bytes:
        """The file with its splices, in its own encoding and line endings."""
        first_lines = io.BytesIO(self._content.replace(b"\r", b"\n"))
        encoding = tokenize.detect_encoding(first_lines.readline)[0]
        original = self._content.decode(encoding)
        if re.sub(r"\r\n?", "\n", original).rstrip("\n") != self.text.rstrip("\n"):
            raise Refusal(f"libcst does not keep the layout of {quoted(self.path)}")
        endings = re.findall(r"\r\n|\r|\n", original)
        usual = max(("\n", "\r\n", "\r"), key=endings.count)
        unended = original and len(endings) < len(self._breaks)
        if unended and any(start == len(self.text) for start, _, _ in self.splices):
            original += usual
            endings.append(usual)
        longer = list(accumulate((len(ending) - 1 for ending in endings), initial=0))

        def there(offset: int) -> int:
            return offset + longer[min(bisect_left(self._breaks, offset), len(endings))]

        parts, done = [], 0
        for start, end, text in sorted(self.splices, key=lambda splice: splice[:2]):
            if start < done:
                raise Refusal(f"two parts of the edit overlap in {quoted(self.path)}")
            parts += [original[there(done) : there(start)], text.replace("\n", usual)]
            done = end
        try:
            return "".join([*parts, original[there(done) :]]).encode(encoding)
        except UnicodeEncodeError:
            raise Refusal(f"the encoding of {quoted(self.path)} cannot hold the edit") from None
