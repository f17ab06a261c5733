"""What a person would see on GitHub, drawn in a terminal."""

import difflib
import re

from rich.console import Console, Group
from rich.markdown import Markdown
from rich.panel import Panel
from rich.text import Text

LOOKS = {"success": ("✔", "green"), "failure": ("✘", "red"), "action_required": ("!", "yellow")}
DIAGRAM = re.compile(r"^(`{3,})mermaid\n.*?^\1$", re.MULTILINE | re.DOTALL)

console = Console(highlight=False)
console.width = min(console.width, 110) if console.is_terminal else 110


def chapter(title):
    console.print()
    console.rule(Text(title, "bold"), align="left", style="blue")


def say(sentence, style=""):
    console.print()
    console.print(Text(sentence, style))


def diff(before, after):
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), n=0)
    for line in list(lines)[2:]:
        if color := {"+": "green", "-": "red"}.get(line[0]):
            console.print(Text(f"    {line}", color))


def check_run(run):
    icon, color = LOOKS[run.conclusion]
    body = DIAGRAM.sub("", f"{run.summary}\n\n{run.text or ''}").replace("<br>", " · ")
    parts = [Text(run.title, "bold"), Text(), Markdown(body, code_theme="ansi_dark")]
    if run.annotations:
        lines = ", ".join(f"{each['path']}:{each['start_line']}" for each in run.annotations)
        parts += [Text(), Text(f"Annotated: {lines}", "dim")]
    title = Text(f"{icon} {run.name}", f"bold {color}")
    console.print()
    console.print(Panel(Group(*parts), title=title, title_align="left", border_style=color))
