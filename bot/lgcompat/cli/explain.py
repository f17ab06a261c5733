"""`lgcompat explain`"""

from typing import Annotated

import typer

from lgcompat.errors import Refusal
from lgcompat_rules.model.finding import quoted


def _rule_names(incomplete: str) -> list[str]:
    from lgcompat_rules.catalog import RULES

    return [name for name in RULES if name.startswith(incomplete)]


def explain(
    rule: Annotated[
        str | None,
        typer.Argument(
            metavar="RULE", help="A rule's name or a finding's id.", autocompletion=_rule_names
        ),
    ] = None,
) -> None:
    """List the rules, or explain one.

    \b
    Examples:
      lgcompat explain
      lgcompat explain node-removed
    """
    from rich.text import Text

    from lgcompat.policy.values import suggestion
    from lgcompat.report.terminal import BLANK, Line, diff_line, show, styled
    from lgcompat_rules.catalog import RULES

    if rule is None:
        width = max(map(len, RULES)) + 2
        show(
            Line(styled(each.summary), name.ljust(width), prefix_style="bold")
            for name, each in RULES.items()
        )
        return
    name = rule.partition(":")[0].lower()
    if name not in RULES:
        advice = suggestion(name, RULES, "`lgcompat explain` lists the rules.")
        raise Refusal(f"There is no rule {quoted(name)}: {advice}")
    found = RULES[name]
    example = [Line(diff_line(line), "    ", wraps=False) for line in found.example.splitlines()]
    sections = {
        "What breaks": [Line(styled(found.breaks), "  ")],
        "Example": example,
        "The safe way": [Line(styled(found.safe_way), "  ")],
    }
    lines = [Line(Text.assemble((name, "bold"), ": ") + styled(found.summary))]
    for heading, body in sections.items():
        lines += [BLANK, Line(Text(heading, "bold")), *body] if body else []
    show(lines)
