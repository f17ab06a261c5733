"""A remedy is an edit, and what must be true of the graph once it is made."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from lgcompat.errors import Refusal
from lgcompat.fixes.edits import Edit
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.shape import Graph, Reading
from lgcompat_rules.obligations import Concern


@dataclass(frozen=True)
class Remedy:
    summary: str  # what it does, in the past tense
    edit: Edit
    # Given the way from base to the edited head. The rules are run besides.
    holds: Callable[[Transition], bool] = lambda _: True


@dataclass(frozen=True)
class Problem:
    concern: Concern
    base: Reading
    head: Reading
    today: date
    comment: str = ""  # for what an edit keeps, in place of a mark

    @property
    def transition(self) -> Transition:
        return self.concern.transition

    @property
    def subject(self) -> str:
        return self.concern.change.subject

    @property
    def graph(self) -> Graph:
        """As base has it."""
        return self.base.graphs[self.transition.graph]

    @property
    def files(self) -> frozenset[str]:
        return self.graph.files | self.head.graphs.get(self.graph.id, self.graph).files

    def mark(self, replacement: str = "") -> str:
        if self.comment:
            return self.comment
        comment = f"# lgcompat: deprecated since={self.today}"
        if not replacement.isprintable() or not set(replacement).isdisjoint("#\"'\\"):
            return comment
        spelt = replacement if set(replacement).isdisjoint(" ,;") else f'"{replacement}"'
        return f"{comment} use={spelt}" if replacement else comment


def placed(place: Place | None) -> Place:
    if place is None:
        raise Refusal("it is not defined in this repository")
    return place
