"""Mermaid flowcharts. Nodes get made-up ids, because a name such as `end` is a keyword there."""

import re
from collections.abc import Iterable, Mapping

from lgcompat.report.escape import clipped, printable
from lgcompat.report.model import Diagram
from lgcompat_rules.model.shape import END, START

_TERMINALS = {START: "start", END: "end"}
_STYLES = {
    "kept": "fill:#f6f8fa,stroke:#8c959f,color:#1f2328",
    "removed": "fill:#ffebe9,stroke:#cf222e,color:#1f2328,stroke-dasharray:4",
    "added": "fill:#dafbe1,stroke:#1a7f37,color:#1f2328",
}


def label(name: str) -> str:
    """Labels are Markdown and HTML at once, so all but plain words become entities."""
    unsafe = r"[^\w .,-]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(unsafe, lambda match: f"#{ord(match[0])};", clipped(printable(name), 80))


def box(id: str, name: str, remark: str = "") -> str:
    if name in _TERMINALS:
        return f'{id}(["{_TERMINALS[name]}"])'
    return f'{id}["{label(name)}<br>{remark}"]' if remark else f'{id}["{label(name) or " "}"]'


def ids(names: Iterable[str], prefix: str = "n") -> Mapping[str, str]:
    return {name: f"{prefix}{n}" for n, name in enumerate(dict.fromkeys(names))}


def sketched(diagram: Diagram) -> str:
    known = ids([*diagram.nodes, *(name for edge in diagram.edges for name in edge)])
    lines = []
    for name, id in known.items():
        change, waiting = diagram.nodes.get(name, "kept"), diagram.waiting.get(name)
        remarks = ("" if change == "kept" else change, f"{waiting:,} waiting" if waiting else "")
        lines.append(box(id, name, ", ".join(filter(None, remarks))) + f":::{change}")
    for (source, target), change in diagram.edges.items():
        arrow = {"kept": "-->", "added": "==>", "removed": "-.->"}[change]
        lines.append(f"{known[source]} {arrow} {known[target]}")
    lines += (f"classDef {change} {style}" for change, style in _STYLES.items())
    return "\n  ".join(["flowchart LR", *lines])
