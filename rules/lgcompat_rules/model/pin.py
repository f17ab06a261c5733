"""The version of a library that a project asks for."""

from dataclasses import dataclass

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version


@dataclass(frozen=True)
class Pin:
    """A locked version; or else a range, a URL or rival versions, as the project wrote them."""

    text: str = ""

    @property
    def version(self) -> Version | None:
        """The locked version, or the first of the rivals."""
        try:
            return Version(self.text.partition(" or ")[0])
        except InvalidVersion:
            return None

    @property
    def locked(self) -> bool:
        return self.version is not None and " or " not in self.text

    @property
    def allowed(self) -> SpecifierSet:
        try:
            return SpecifierSet(self.text)
        except InvalidSpecifier:
            return SpecifierSet()

    def reaches(self, release: Version) -> bool:
        """Whether this release or a later one is installed. A range counts as its newest."""
        if self.version:
            return self.locked and self.version >= release
        bounds = (Pin(bound.version.removesuffix(".*")).version for bound in self.allowed)
        known = [release, *(bound for bound in bounds if bound and bound >= release)]
        later = [Version(f"{one.major}.{one.minor}.{one.micro + 1}") for one in known]
        return any(one in self.allowed for one in (*known, *later))
