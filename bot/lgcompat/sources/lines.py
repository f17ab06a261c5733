"""A three-way merge of lines that remembers where each line stands in the author's file."""

import time
from collections.abc import Sequence
from difflib import Match, SequenceMatcher
from typing import NamedTuple

MAX_SECONDS = 10


class MergedText(NamedTuple):
    content: bytes
    # For each line, its number in the author's file, or that of the nearest line above.
    author_lines: tuple[int, ...]


class _Matcher(SequenceMatcher[bytes]):
    """difflib is cubic at worst, and the author of a pull request picks the input."""

    def __init__(self, old: Sequence[bytes], new: Sequence[bytes]) -> None:
        self.deadline = time.monotonic() + MAX_SECONDS
        super().__init__(None, old, new)

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if time.monotonic() > self.deadline:
            raise TimeoutError
        return super().find_longest_match(alo, ahi, blo, bhi)


def merged_text(ancestor: bytes, tip: bytes, head: bytes) -> MergedText | None:
    """None on a conflict. As in git, edits conflict when no unchanged line parts them."""
    if any(b"\0" in side for side in (ancestor, tip, head)):
        return None
    # A checkout may have other line endings than the commits.
    old, theirs, ours = (side.splitlines() for side in (ancestor, tip, head))
    try:
        in_theirs, in_ours = _survivors(old, theirs), _survivors(old, ours)
    except TimeoutError:
        return None
    anchors = [(line, in_theirs[line], in_ours[line]) for line in in_theirs if line in in_ours]
    merged: list[tuple[bytes, int]] = []
    o = t = h = 0
    for o_end, t_end, h_end in [*anchors, (len(old), len(theirs), len(ours))]:
        was, at_tip, at_head = old[o:o_end], theirs[t:t_end], ours[h:h_end]
        if at_tip in (was, at_head):
            merged += zip(at_head, range(h + 1, h_end + 1), strict=True)
        elif at_head == was:
            merged += ((line, max(1, min(h + 1 + n, h_end))) for n, line in enumerate(at_tip))
        else:
            return None
        merged += ((line, h_end + 1) for line in ours[h_end : h_end + 1])
        o, t, h = o_end + 1, t_end + 1, h_end + 1
    return MergedText(b"".join(line + b"\n" for line, _ in merged), tuple(n for _, n in merged))


def _survivors(old: Sequence[bytes], new: Sequence[bytes]) -> dict[int, int]:
    """For each line of `old` that `new` keeps, in order, its index there."""
    blocks = _Matcher(old, new).get_matching_blocks()
    return {start + n: there + n for start, there, size in blocks for n in range(size)}
