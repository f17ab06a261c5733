"""Tells a reworded prompt or message from one that says something else about the thread."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from lgcompat.errors import Refusal
from lgcompat.sources.revision import Revision, changed_paths

MAX_FILES = 200
MAX_TEXTS = 2_000  # in one file

_TEMPLATES = (".md", ".txt", ".prompt", ".j2", ".jinja", ".jinja2", ".yaml", ".yml")
_PLACEHOLDER = re.compile(r"\{\{.*?\}\}|\{[^{}]*\}|%[sdrf]|%\(\w+\)\w|\$\{?\w+\}?|\n")
_PROSE = re.compile(r"[^\W\d]\W*\s|\s\W*[^\W\d]")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")

Text = tuple[str, ...]  # the fixed parts of one string


@dataclass(frozen=True)
class Wording:
    edits: tuple[tuple[Text, Text], ...] = ()  # as base has it, and as head does

    def alike(self, old: str, new: str) -> bool:
        """They are the same, once the words that this change has edited are set aside."""
        if old == new:
            return True
        for before, after in self.edits:
            if all(part in old for part in before) and all(part in new for part in after):
                old, new = _without(old, before), _without(new, after)
                if _tokens(old) == _tokens(new):
                    return True
        return False

    def labels_number(self, new: str) -> bool:
        """It holds a number beside words that this change has edited."""
        edited = (after for _, after in self.edits if after and all(part in new for part in after))
        return any(_NUMBER.search(_without(new, after)) for after in edited)

    def unmatched(self, old: Iterable[str], new: Iterable[str]) -> tuple[list[str], list[str]]:
        """What only base said, and what only head said."""
        before, after = Counter(old), Counter(new)
        missing, extra = [], list((after - before).elements())
        for text in (before - after).elements():
            twin = next((each for each in extra if self.alike(text, each)), None)
            if twin is None:
                missing.append(text)
            else:
                extra.remove(twin)
        return missing, extra


def numbers_differ(one: str, other: str) -> bool:
    """And nothing else does."""
    return one != other and _NUMBER.sub("0", one) == _NUMBER.sub("0", other)


def _without(text: str, parts: Text) -> str:
    for part in parts:
        text = text.replace(part, " ", 1)
    return text


def _tokens(text: str) -> Counter[str]:
    return Counter(re.findall(rf"{_NUMBER.pattern}|\w+", text))


async def wording_of(base: Revision, head: Revision) -> Wording:
    both = changed_paths(base, head) & base.files.keys() & head.files.keys()
    edits: list[tuple[Text, Text]] = []
    for path in sorted(path for path in both if path.endswith((".py", *_TEMPLATES)))[:MAX_FILES]:
        try:
            old, new = [_texts(path, (await side.read([path]))[0]) for side in (base, head)]
        except (Refusal, SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        edits += _edits(old[:MAX_TEXTS], new[:MAX_TEXTS])
    return Wording(tuple(edits))


def _edits(old: list[Text], new: list[Text]) -> Iterator[tuple[Text, Text]]:
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind in ("equal", "delete"):  # what is missing may have been one of the thread's values
            continue
        if kind == "insert":
            yield from (((), text) for text in new[c:d])
        elif b - a == d - c:
            yield from zip(old[a:b], new[c:d], strict=True)
        else:  # some were added or removed too, so each goes with the one most like it
            pairs = {text: max(new[c:d], key=lambda o: _likeness(text, o)) for text in old[a:b]}
            yield from pairs.items()
            yield from (((), text) for text in new[c:d] if text not in pairs.values())


def _likeness(one: Text, other: Text) -> int:
    return (_tokens(" ".join(one)) & _tokens(" ".join(other))).total()


def _texts(path: str, content: bytes) -> list[Text]:
    """Only prose: a single word is more likely a value, whose change is no rewording."""
    found = _strings(ast.parse(content)) if path.endswith(".py") else [content.decode()]
    prose = (text for text in found if _PROSE.search(_PLACEHOLDER.sub("0", text)))
    return [tuple(filter(None, map(str.strip, _PLACEHOLDER.split(text)))) for text in prose]


def _strings(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(parts):
            yield "".join(str(p.value) if isinstance(p, ast.Constant) else "{}" for p in parts)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _strings(child)
