"""What merging a change would leave, worked out from three trees and without git."""

import asyncio
import posixpath
from collections.abc import Sequence, Set

from lgcompat.sources.lines import merged_text
from lgcompat.sources.memory import assembled, overlaid
from lgcompat.sources.naming import relevant
from lgcompat.sources.revision import MAX_FILE_BYTES, Comparison, File, Revision, changed_paths


async def merged(ancestor: Revision, tip: Revision, head: Revision) -> Comparison:
    """The tip, and the result of merging `head` into it. Reads only files that both changed."""
    at_tip, at_head = changed_paths(ancestor, tip), changed_paths(ancestor, head)
    if not at_tip:
        return Comparison(tip, head, merged=True)
    from_tip = at_tip - at_head
    origins = {path: (head, path) for path in head.files if path not in from_tip}
    origins |= {path: (tip, path) for path in from_tip if path in tip.files}
    contents: dict[str, bytes | None] = {}
    author_lines: dict[str, Sequence[int]] = {}
    conflicts: set[str] = set()
    at_both = at_tip & at_head & changed_paths(tip, head)
    for path in sorted(await _worth_merging(at_both, tip, head)):
        tip_path, head_path = _moved(path, ancestor, tip, head), _moved(path, ancestor, head, tip)
        sides = (ancestor, path), (tip, tip_path), (head, head_path)
        text = None
        if all(_is_text(side.files.get(name)) for side, name in sides):
            versions = [(await side.read([name]))[0] for side, name in sides]
            text = await asyncio.to_thread(merged_text, *versions)
        if text is None:
            conflicts.add(path)
            continue
        target = head_path if tip_path == path else tip_path
        contents[path] = None
        contents[target], author_lines[target] = text
    result = overlaid(assembled(head.label, origins), contents)
    return Comparison(tip, result, frozenset(conflicts), author_lines, merged=True)


async def _worth_merging(paths: Set[str], tip: Revision, head: Revision) -> Set[str]:
    wanted = {path for path in paths if path.endswith(("/lgcompat.yml", "/lgcompat.yaml"))}
    for side in tip, head:
        wanted |= await relevant(paths - wanted, side)
    return wanted


def _is_text(file: File | None) -> bool:
    return file is not None and file.kind == "file" and (file.size or 0) <= MAX_FILE_BYTES


def _moved(path: str, ancestor: Revision, side: Revision, other: Revision) -> str:
    """Where `side` has the file: in place, or as the one new file with its content or its name."""
    if path in side.files or path not in ancestor.files:
        return path
    new = side.files.keys() - ancestor.files.keys() - other.files.keys()
    same = [name for name in new if side.files[name].blob == ancestor.files[path].blob]
    same = same or [name for name in new if posixpath.basename(name) == posixpath.basename(path)]
    return same[0] if len(same) == 1 else path
