"""Writes the two tables of docs/upgrading.md from the data that the rules use."""

import re
from pathlib import Path

from lgcompat_rules.upgrades.boundaries import BOUNDARIES
from lgcompat_rules.upgrades.tested import TESTED
from lgcompat_rules.upgrades.versions import requirements

PAGE = Path(__file__).parents[2] / "docs" / "upgrading.md"


def _move(condition):
    names = map(str, requirements(condition))
    return " with ".join(f"`{name.removeprefix('langgraph-checkpoint-')}`" for name in names)


def _ranges():
    yield "Package", "Oldest", "Newest"
    yield from ((package, *ends) for package, ends in TESTED.items())


def _boundaries():
    yield "Name", "Moving to", "Effect", "Evidence", "Way out"
    for each in BOUNDARIES:
        moves = ", ".join(map(_move, each.entering))
        yield each.name, moves, each.happens, each.evidence, each.way_out


def page():
    text = PAGE.read_text()
    for name, (heading, *rows) in {"ranges": _ranges(), "boundaries": _boundaries()}.items():
        mark = f"<!-- {name}: made by `make docs` -->\n"
        lines = (f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *rows))
        text = re.sub(rf"{re.escape(mark)}(\|.*\n)*", mark + "".join(lines), text)
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
