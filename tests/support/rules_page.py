"""Writes docs/rules.md from the catalog, and from a real check of each rule's example."""

import asyncio
import io
import json
import re
import sqlite3
import sys
import tempfile
import textwrap
from contextlib import closing, redirect_stdout
from dataclasses import replace
from pathlib import Path

import yaml
from langgraph.checkpoint.sqlite import SqliteSaver
from rich.console import Console

from lgcompat.deployments.config import configured
from lgcompat.gate.check import check
from lgcompat.gate.options import Options
from lgcompat.policy.governing import governing
from lgcompat.rehearse.step import Rehearser
from lgcompat.report import terminal, text
from lgcompat.sources import local
from lgcompat_rules.catalog import RULES

PAGE = Path(__file__).parents[2] / "docs" / "rules.md"
EXAMPLES = yaml.safe_load(Path(__file__).with_name("rule_examples.yaml").read_text())
MANIFEST = json.dumps({"graphs": {"app": "./graph.py:graph"}})
OPENING = """\
<!-- Made by `make docs` from rules/lgcompat_rules and tests/support/rule_examples.yaml. -->
# Rules

Each rule looks for one kind of change, and works out which saved threads that change would harm.
For each, this page describes the problem, and shows an example, what `lgcompat check` prints for
it, and the safe way to make the change. `lgcompat explain RULE` describes a rule in your terminal.

The messages come from real checks of the examples, in a graph called `app`. A full report also
gives the line of source, the threads that are affected and, where it can, the edit as a diff.
[Verdicts](verdicts.md) explains when a finding blocks a merge. To change a rule's level, use
`rules` in the [policy](policy.md).

| Rule | Finds |
|---|---|"""


def _side(template, example, sign):
    """The text of one file before (`-`) or after (`+`) the change."""

    def kept(lines, context):
        wanted = (line for line in lines if line[:1] == sign or line[:1] not in ("-", "+"))
        return "\n".join(line[1:] if context or line[:1] == sign else line for line in wanted)

    parts = [kept(part.splitlines(), True) for part in (example, *example.split("\n\n"))]
    return re.sub(
        r"(?m)^( *)\$(\d)$",
        lambda match: textwrap.indent(parts[int(match[2])], match[1]),
        kept(template.splitlines(), False),
    )


def _write(project, spec, example, sign):
    code = EXAMPLES["prelude"] + spec["code"]
    project.mkdir()
    files = {"langgraph.json": MANIFEST, "graph.py": code} | spec.get("files", {})
    for name, template in files.items():
        if content := _side(template, example, sign):
            (project / name).write_text(content + "\n")


def _start_thread(database, code, given):
    names = {"__name__": __name__}
    with (
        redirect_stdout(io.StringIO()),
        closing(sqlite3.connect(database, check_same_thread=False)) as connection,
    ):
        exec(code, names)
        graph = names["graph"].copy({"checkpointer": SqliteSaver(connection)})
        graph.invoke(given, {"configurable": {"thread_id": "t-1"}})


async def _report(root, spec, example):
    base, head, addresses = root / "before", root / "after", []
    _write(base, spec, example, "-")
    _write(head, spec, example, "+")
    if "thread" in spec:
        seed = spec.get("seed")
        code = EXAMPLES["prelude"] + seed if seed else (base / "graph.py").read_text()
        _start_thread(root / "threads.db", code, spec["thread"])
        addresses = [f"sqlite:///{root}/threads.db"]
    rehearser = Rehearser(Path(sys.executable), Path(sys.executable), "")
    options = Options(patches=False, rehearse=rehearser if spec.get("rehearse") else None)
    comparison = (await local.change(Path(), str(base), str(head), merge=True)).comparison
    policy = await governing(comparison, "")
    return await check(comparison, configured({}, addresses), policy, options)


async def _message(rule, spec, example):
    with tempfile.TemporaryDirectory() as root:
        report = await _report(Path(root), spec, example)
    found = [finding for finding in report.findings if finding.rule == rule]
    assert found, f"The example of {rule} gives {[each.id for each in report.findings]}."
    outermost = min(found, key=lambda finding: finding.id.count("/"))
    # Without what depends on the threads' ages, or on lines that the page does not show.
    brief = replace(outermost, place=None, threads=(), waiting="", steps=())
    lines = list(text.as_text(replace(report, findings=(brief,)), {}))
    console = Console(file=io.StringIO(), force_terminal=True, color_system=None, width=96)
    return terminal.rendered(lines[: lines.index(terminal.BLANK)], console)


def _paragraph(words):
    return textwrap.fill(words, 100, break_long_words=False, break_on_hyphens=False)


async def _section(rule):
    assert rule.name in EXAMPLES, f"Give {rule.name} a project in tests/support/rule_examples.yaml."
    spec = EXAMPLES[rule.name]
    example = spec.get("example", rule.example)
    return "\n\n".join(
        [
            f"## {rule.name}",
            _paragraph(rule.breaks),
            f"```diff\n{example}\n```",
            f"```text\n{await _message(rule.name, spec, example)}```",
            _paragraph(f"**The safe way.** {rule.safe_way}"),
        ]
    )


async def _sections():
    return [await _section(rule) for rule in RULES.values()]


def page():
    rows = (f"| [`{name}`](#{name}) | {rule.summary} |" for name, rule in RULES.items())
    return "\n\n".join(["\n".join([OPENING, *rows]), *asyncio.run(_sections())]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
