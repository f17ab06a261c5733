"""Which release of each agent library to assume, and how sure that is."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from lgcompat.reader.agents.releases import COVERED, Fact
from lgcompat_rules.model.pin import Pin
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Doubt

F = TypeVar("F", bound=Fact)


@dataclass(frozen=True)
class LibraryVersions:
    libraries: Mapping[str, str]

    def assumed(self, library: str) -> Version:
        """The locked release, or else the newest one that a fresh install could pick."""
        pin = Pin(self.libraries.get(library, ""))
        if pin.version:
            return Version(pin.version.base_version)
        newest = Version(COVERED[library][1])
        bounds = [
            [int(part) for part in re.findall(r"\d+", specifier.version)[:3]]
            for specifier in pin.allowed
        ]
        near = [Version(".".join(map(str, parts))) for b in bounds if b for parts in _around(b)]
        return max(pin.allowed.filter(v for v in (newest, *near) if v <= newest), default=newest)

    def match(self, library: str, when: str) -> bool:
        return not when or self.assumed(library) in SpecifierSet(when)

    def current(self, library: str, facts: Iterable[F]) -> list[F]:
        return [fact for fact in facts if self.match(library, fact.when)]

    def doubt(self, library: str, place: Place) -> Doubt | None:
        pin = Pin(self.libraries.get(library, ""))
        oldest, newest = COVERED[library]
        if not pin.locked:
            wanted = f" ({pin.text})" if pin.text else ""
            reason = (
                f"`{library}` is not locked to one version{wanted}, so its prebuilt agent is read"
                " as the newest allowed release builds it"
            )
            remedy = f"Lock `{library}` in a lock file, or pin it with `==`."
        elif Version(oldest) <= self.assumed(library) <= Version(newest):
            return None
        else:
            reason = f"lgcompat knows `{library}` {oldest} to {newest}, and {pin.text} is locked"
            remedy = "Upgrade lgcompat, or compare the agent's nodes and keys by hand."
        return Doubt("library", f"{library} {pin.text}", reason, remedy, place)


def _around(bound: list[int]) -> list[list[int]]:
    """The bound itself, and the last releases that could come under it or in its series."""
    last = 999
    below = [[*bound[:i], part - 1, last] for i, part in enumerate(bound) if part]
    series = [[*bound[:i], last] for i in range(1, len(bound) + 1)]
    return [bound, *below, *series]
