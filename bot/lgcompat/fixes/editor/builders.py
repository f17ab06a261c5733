"""Where a graph's builder is in the source, and how to give it more calls."""

from collections.abc import Sequence
from dataclasses import dataclass

import libcst as cst

from lgcompat.errors import Refusal
from lgcompat.fixes.editor import syntax
from lgcompat.fixes.editor.document import Document, Statement
from lgcompat.fixes.editor.workspace import SideSources, place_of, unfamiliar
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place

ADDING = ("add_node", "add_sequence")
_METHODS = (
    *ADDING,
    "add_edge",
    "add_conditional_edges",
    "set_entry_point",
    "set_conditional_entry_point",
    "set_finish_point",
)


@dataclass(frozen=True)
class Opening:
    """A point at which a builder is at hand, and not yet compiled."""

    document: Document
    statement: Statement
    builder: str  # how the code there refers to it; "" inside a chain of calls
    link: cst.Call | None = None  # the call of that chain to follow
    guard: str = ""  # for code that runs for many nodes: the test that picks the one

    def add(self, mark: str, calls: Sequence[str]) -> None:
        """Each call is like `add_edge("a", "b")`."""
        document = self.document
        if self.link is None:
            code = "\n".join(filter(None, [mark, *(f"{self.builder}.{call}" for call in calls)]))
            if self.guard:
                code = f"if {self.guard}:\n{document.indented(code, document.tree.default_indent)}"
            gap = int(bool(mark) and not self.guard)
            document.add_after(self.statement, code, gap)
            if gap and document.text[document.end(self.statement) :][:1].strip("\n"):
                document.insert(document.end(self.statement), "\n")
            return
        indent = document.indent(self.statement)
        margin = _spread(document, self.link, indent + document.tree.default_indent)
        links = [f".{document.indented(call, indent).strip()}" for call in calls]
        document.insert(
            document.end(self.link), "".join(f"\n{margin}{t}" for t in [mark, *links] if t)
        )
        _break_lines(document, self.link, indent, margin)


def calls_at(
    document: Document, line: int, methods: Sequence[str], name: str = ""
) -> list[cst.Call]:
    """The builder's calls on a line. Among several, those that mention `name`."""
    calls = [c for c in document.at(cst.Call, line) if syntax.last_name(c) in methods]
    firsts = [(call, call.args[0].value) for call in calls if call.args]
    named = [c for c, first in firsts if name in (syntax.text_of(first), syntax.last_name(first))]
    return named or calls


def chain(document: Document, call: cst.Call) -> list[cst.Call]:
    """The method calls that are chained with this one, in their order."""
    while isinstance(attribute := document.parent(call), cst.Attribute) and isinstance(
        outer := document.parent(attribute), cst.Call
    ):
        call = outer
    links = [call]
    while isinstance(links[0].func, cst.Attribute) and isinstance(links[0].func.value, cst.Call):
        links.insert(0, links[0].func.value)
    return links


def varies(document: Document, name: cst.BaseExpression) -> bool:
    """Whether a node's name can be another on each turn of a loop, or each call of a helper."""
    for variable in syntax.variables(document, name):
        by = syntax.binding(document, variable.value, variable)
        if by and not isinstance(by, syntax.Definition | cst.ImportAlias):
            local = syntax.scope_of(document, by) is not document.tree
            if local or _loops(document, by):
                return True
    return False


def beside(document: Document, call: cst.Call, name: cst.BaseExpression, text: str) -> Opening:
    """For calls that are to run once, when `call` runs for the node named `text`."""
    statement, start = document.statements(call)[0], chain(document, call)[0].func
    if not varies(document, name):
        opening = _after(document, call)
    elif isinstance(start, cst.Attribute) and syntax.scope_of(document, call) is syntax.scope_of(
        document, statement
    ):
        implicit = syntax.last_name(call) == "add_node" and not syntax.argument(call, 1, "action")
        spelt = document.code(name) + (".__name__" if implicit else "")
        guard = f"{spelt} == {document.literal(text)}"
        opening = Opening(document, statement, document.code(start.value), guard=guard)
    else:
        opening = None
    leaves = isinstance(statement, cst.SimpleStatementLine) and document.all(cst.Return, statement)
    if opening is None or (leaves and opening.link is None):
        raise unfamiliar(place_of(document, call))
    return opening


def anywhere(head: SideSources, near: Sequence[Place], made: Place) -> Opening:
    """After a call that adds one fixed node, or else after the calls where the builder is made."""
    for place in near:
        document = head.open(place.path)
        for call in calls_at(document, place.line, ["add_node"])[:1]:
            fixed = call.args and not varies(document, call.args[0].value)
            if fixed and (opening := _after(document, call)):
                return opening
    document = head.open(made.path)
    for call in document.at(cst.Call, made.line)[:1]:
        if opening := _after(document, chain(document, call)[0]):
            return opening
    raise unfamiliar(made)


def _loops(document: Document, node: cst.CSTNode) -> list[Statement]:
    scope = syntax.scope_of(document, node)
    inside = (s for s in document.statements(node) if document.holds(scope, s))
    return [statement for statement in inside if isinstance(statement, cst.For | cst.While)]


def _after(document: Document, call: cst.Call) -> Opening | None:
    links, statement = chain(document, call), document.statements(call)[0]
    building = [link for link in links if syntax.last_name(link) in _METHODS]
    last, outer = (building or links[:1])[-1], document.parent(links[-1])
    builder: cst.CSTNode | None = None
    if isinstance(outer, cst.Assign | cst.AnnAssign) and last is links[-1]:
        builder = outer.targets[0].target if isinstance(outer, cst.Assign) else outer.target
    elif isinstance(outer, cst.Expr) and isinstance(links[0].func, cst.Attribute):
        builder = links[0].func.value
    if builder is None or len(building) > 1:
        return Opening(document, statement, "", last)
    return Opening(document, _last_use(document, statement, builder), document.code(builder))


def _last_use(document: Document, first: Statement, builder: cst.CSTNode) -> Statement:
    """The last statement of a block that builds it, before any compiles, returns or replaces it."""
    last, spelt = first, document.code(builder)
    for statement in document.siblings(first):
        if document.start(statement) <= document.start(first):
            continue
        if isinstance(statement, syntax.Definition):
            continue
        targets = document.all(cst.AssignTarget, statement)
        calls = document.all(cst.Call, statement)
        if (
            any(document.code(target.target) == spelt for target in targets)
            or any(syntax.last_name(c) == "compile" and _is_on(document, c, spelt) for c in calls)
            or document.all(cst.Return, statement)
        ):
            break
        if any(syntax.last_name(c) in _METHODS and _is_on(document, c, spelt) for c in calls):
            last = statement
    return last


def _is_on(document: Document, call: cst.Call, builder: str) -> bool:
    start = chain(document, call)[0].func
    return isinstance(start, cst.Attribute) and document.code(start.value) == builder


def compile_call(
    head: SideSources, opening: Opening, files: frozenset[str], keyword: str
) -> tuple[Document, cst.Call]:
    """The builder's own, or else the only one in the project that is given `keyword`."""
    document, scope = opening.document, syntax.scope_of(opening.document, opening.statement)
    chained = chain(document, opening.link) if opening.link else []
    for call in document.all(cst.Call, scope):
        own = call in chained or (opening.builder and _is_on(document, call, opening.builder))
        later = document.start(call) >= document.start(opening.statement)
        if own and later and syntax.last_name(call) == "compile":
            return document, call
    found = [
        (other, call)
        for other in head.mentioning(files, keyword)
        for call in other.all(cst.Call)
        if syntax.last_name(call) == "compile" and syntax.argument(call, None, keyword)
    ]
    if len(found) != 1:
        raise Refusal(f"the call of `compile` whose {quoted(keyword)} must list it was not found")
    return found[0]


def _dots(document: Document, link: cst.Call) -> list[cst.Dot]:
    methods = (call.func for call in chain(document, link) if isinstance(call.func, cst.Attribute))
    return [method.dot for method in methods]


def _margins(document: Document, link: cst.Call) -> dict[cst.Dot, str]:
    return {
        dot: document.margin(document.end(dot.whitespace_before)) for dot in _dots(document, link)
    }


def _spread(document: Document, link: cst.Call, otherwise: str) -> str:
    """The indentation of the chain's links."""
    return next((m for m in _margins(document, link).values() if m.isspace()), otherwise)


def _break_lines(document: Document, link: cst.Call, indent: str, margin: str) -> None:
    """A mark is a comment, and holds for all that is on its line, so the links need their own."""
    whole, margins = chain(document, link)[-1], _margins(document, link)
    for dot, before in margins.items():
        follows = document.start(dot) >= document.end(link)
        if "\\" in document.code(dot) or (not before.isspace() and (follows or not whole.lpar)):
            document.replace(dot, f"\n{margin}.")
    if not whole.lpar:
        document.insert(document.start(whole), f"(\n{margin}")
        document.insert(document.end(whole), f"\n{indent})")
