"""Where something is written in a revision."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Place:
    """Every field that holds a place is left out of equality: moving code changes nothing."""

    path: str  # from the revision's root, with forward slashes
    line: int  # from 1

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"
