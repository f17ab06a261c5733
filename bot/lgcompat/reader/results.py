"""Results of reading, each kept under all that it depended on, for other revisions and runs.

A piece of work is stored in two entries. The first lists what it asked of the files. The second
holds its result, under a digest of the answers. A revision that answers alike gets that result.
"""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, TypeVar

from lgcompat.reader import wire
from lgcompat.reader.files import Files, Question

T = TypeVar("T")

_VARIANTS = 4  # lists of questions for one piece of work, as on different branches
_CODE = ("lgcompat.reader", "lgcompat.sources", "lgcompat_rules", "packaging", "dotenv", "yaml")


class Storage(Protocol):
    def get(self, name: str) -> bytes | None: ...

    def put(self, name: str, content: bytes) -> None: ...


class Results:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._version = _version()
        self._current: dict[str, Any] = {}
        self._previous: dict[str, Any] = {}

    def next_revision(self) -> None:
        """What base used stays in memory for head, which so needs no disk."""
        self._previous, self._current = self._current, {}

    def recall(self, files: Files, work: tuple[object, ...], compute: Callable[[], T]) -> T:
        """`work` names all that `compute` depends on besides the files, and has a stable `repr`."""
        name = _digest(self._version, work, sorted(files.links))
        variants: list[tuple[Question, ...]] = self._get(name) or []
        for questions in variants:
            if found := self._get(self._answered(name, files, questions)):
                files.ask_again(questions)
                result: T = found[0]
                return result
        try:
            with files.tracing() as trace:
                result = compute()
        finally:
            files.include(trace)
        questions = tuple(trace.asked)
        self._put(self._answered(name, files, questions), (result,))
        if questions not in variants:
            self._put(name, [questions, *variants][:_VARIANTS])
        return result

    def _answered(self, name: str, files: Files, questions: tuple[Question, ...]) -> str:
        return _digest(name, files.transcript(questions))

    def _get(self, name: str) -> Any:
        if name not in self._current:
            if name in self._previous:
                self._current[name] = self._previous[name]
            elif content := self._storage.get(name):
                self._current[name] = wire.loads(content)
        return self._current.get(name)

    def _put(self, name: str, value: object) -> None:
        self._current[name] = value
        self._storage.put(name, wire.dumps(value))


def _version() -> str:
    """By the code itself, since an install from git keeps its version number as it changes."""
    digest = hashlib.sha256(sys.version.encode())
    for spec in filter(None, map(find_spec, (*_CODE, "libcst._version"))):
        origin = Path(spec.origin or "")
        paths = origin.parent.rglob("*.py") if spec.submodule_search_locations else [origin]
        for path in sorted(paths):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
