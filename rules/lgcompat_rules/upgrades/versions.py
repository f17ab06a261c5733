"""Which releases one side may have installed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from lgcompat_rules.model.pin import Pin
from lgcompat_rules.model.runtime import Runtime
from lgcompat_rules.upgrades.maybe import Maybe, agreed, every
from lgcompat_rules.upgrades.tested import TESTED

CHECKPOINT = "langgraph-checkpoint"
# What langgraph allows of langgraph-checkpoint, which many projects do not name.
_CEILINGS = {"langgraph<1.0.1": "<3", "langgraph<1.0.6": "<4"}


class Installed:
    """A range may be live at any of its releases, but the next deploy picks the newest."""

    def __init__(self, runtime: Runtime, fresh: bool) -> None:
        self._versions, self._fresh = runtime.versions, fresh

    def pin(self, package: str) -> Pin:
        text = self._versions.get(package, "")
        if package == CHECKPOINT and not text:
            text = next((cap for when, cap in _CEILINGS.items() if self.meets(when)), "")
        return Pin(text)

    def meets(self, condition: str) -> Maybe:
        """`condition` is requirements with `and` between them."""
        return every(
            _meets(self.pin(wanted.name), wanted.name, wanted.specifier, self._fresh)
            for wanted in requirements(condition)
        )


class Requirement(NamedTuple):
    """As `packaging` has it, whose parser is slow to import."""

    name: str
    specifier: SpecifierSet

    def __str__(self) -> str:
        return f"{self.name}{self.specifier}"


@cache
def requirements(condition: str) -> tuple[Requirement, ...]:
    halves = (re.split(r"(?=[<>=!~])", text, maxsplit=1) for text in condition.split(" and "))
    return tuple(Requirement(name, SpecifierSet(bounds)) for name, bounds in halves)


def releases(pin: Pin) -> list[Version]:
    """The locked release, or the rivals. A build of a release counts as that release."""
    found = (Pin(text).version for text in pin.text.split(" or "))
    return [Version(version.base_version) for version in found if version]


@cache
def _meets(pin: Pin, package: str, wanted: SpecifierSet, fresh: bool) -> Maybe:
    possible = releases(pin)
    if not possible:
        newest = Version(TESTED[package][1])
        near = {newest, *_near(pin.allowed), *_near(wanted)}
        allowed = sorted(pin.allowed.filter(near))
        possible = [version for version in allowed if version <= newest] or allowed[:1]
        possible = possible[-1:] if fresh else possible
    return agreed(version in wanted for version in possible)


def _near(bounds: SpecifierSet) -> Iterator[Version]:
    """Each bound with its neighbours. Nothing changes between two of these."""
    for bound in bounds:
        if version := Pin(bound.version.removesuffix(".*")).version:
            major, minor, patch = version.major, version.minor, version.micro
            near = [(major, minor, patch + step) for step in (-1, 0, 1)]
            near += [(major, minor - 1, 999), (major - 1, 999, 999)]
            near += [(major, minor, 999), (major, 999, 999)]
            yield from (Version(".".join(map(str, parts))) for parts in near if min(parts) >= 0)
