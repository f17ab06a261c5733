"""Writes docs/rules.md from the catalog, which `lgcompat explain` reads too."""

import textwrap
from pathlib import Path

from lgcompat_rules.catalog import RULES

PAGE = Path(__file__).parents[2] / "docs" / "rules.md"
OPENING = """\
<!-- Made by `make docs` from rules/lgcompat_rules. Edit the rule, not this page. -->
# Rules

A rule finds one kind of change and judges each thread against it. `lgcompat explain RULE` prints
the same text. [Verdicts](verdicts.md) says when a finding blocks, and `rules` in the
[policy](policy.md) changes a rule's level.

| Rule | Finds |
|---|---|"""


def _paragraph(text):
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def _section(rule):
    example = [f"```diff\n{rule.example}\n```"] if rule.example else []
    safe_way = _paragraph(f"**The safe way.** {rule.safe_way}")
    return "\n\n".join([f"## {rule.name}", _paragraph(rule.breaks), *example, safe_way])


def page():
    rows = (f"| [`{name}`](#{name}) | {rule.summary} |" for name, rule in RULES.items())
    return "\n\n".join(["\n".join([OPENING, *rows]), *map(_section, RULES.values())]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
