"""Answers that serve every graph and revision that has the same text or syntax."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

_forgetters: list[Callable[[], None]] = []


def remembered(question: Callable[[K], T]) -> Callable[[K], T]:
    """For a function of a file's content or of a piece of syntax. Nothing may change its result."""
    cached = lru_cache(maxsize=100_000)(question)
    _forgetters.append(cached.cache_clear)
    return cached


def forget() -> None:
    """Lets go of the files and trees that the answers hold."""
    for clear in _forgetters:
        clear()
