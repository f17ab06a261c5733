"""The line of a new use. A function's lowered body keeps no line for a name that it mentions."""

import re
from collections import Counter
from collections.abc import Iterator

from lgcompat.sources.revision import Comparison, Revision, changed_paths
from lgcompat_rules.lifecycle.members import Member
from lgcompat_rules.lifecycle.uses import MemberUse
from lgcompat_rules.model.place import Place


async def line_of(use: MemberUse, member: Member, comparison: Comparison) -> Place | None:
    """The first added line that names the member, in the user's function if there is one."""
    if not use.function:
        return use.place
    base, head = comparison.base, comparison.head
    # Without regard to case, this also finds the usual constant or enum member for the name.
    named = re.compile(rf"^[^#]*(?<!\w){re.escape(member.name.own)}(?!\w)", re.IGNORECASE)
    elsewhere = None
    for path in sorted(changed_paths(base, head) & member.graph.files & head.files.keys()):
        lines = await _lines(head, path)
        added = Counter(lines) - Counter(await _lines(base, path))
        found = [n for n, line in enumerate(lines, 1) if line in added and named.search(line)]
        if inside := set(_body(lines, use.function)).intersection(found):
            return Place(path, min(inside))
        if found and path.endswith(".py"):
            elsewhere = elsewhere or Place(path, found[0])
    return elsewhere or use.place


async def _lines(revision: Revision, path: str) -> list[str]:
    content = (await revision.read([path]))[0] if path in revision.files else b""
    return [line.decode(errors="replace") for line in content.splitlines()]


def _body(lines: list[str], function: str) -> Iterator[int]:
    opening = re.compile(rf"(\s*)(?:async def|def|class) {re.escape(function)}\b")
    depth = None
    for number, line in enumerate(lines, 1):
        text = line.lstrip()
        if match := opening.match(line):
            depth = len(match[1])
        elif depth is not None and text[:1] not in "#)" and len(line) - len(text) <= depth:
            depth = None
        if depth is not None:
            yield number
