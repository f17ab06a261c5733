"""What a graph runs on, under base and under head."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lgcompat_rules.change import Harm
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import Effect, quoted
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.runtime import SERVER, Runtime, Saver
from lgcompat_rules.model.thread import SaverSchema
from lgcompat_rules.upgrades.maybe import Maybe, every, opposite
from lgcompat_rules.upgrades.tested import SAVER_PACKAGES
from lgcompat_rules.upgrades.versions import Installed, requirements


class Stack:
    """One side's releases and savers."""

    def __init__(self, runtime: Runtime, fresh: bool) -> None:
        self.runtime, self.installed = runtime, Installed(runtime, fresh)

    def own_savers(self, schema: SaverSchema) -> list[Saver]:
        """Those that the code makes for a database of this kind."""
        package = SAVER_PACKAGES[schema.kind]
        return [saver for saver in self.runtime.savers if SAVER_PACKAGES.get(saver.kind) == package]

    def savers(self, schema: SaverSchema | None) -> list[Saver]:
        """A database that the code does not open is taken to be a server's."""
        own = self.own_savers(schema) if schema else []
        return own or [s for s in self.runtime.savers if s.kind == SERVER] or [Saver(SERVER)]


class Upgrade:
    def __init__(self, transition: Transition) -> None:
        self.transition = transition
        self.base = Stack(transition.runtimes[0], fresh=False)
        self.head = Stack(transition.runtimes[1], fresh=True)

    def changes(self, package: str) -> bool:
        return self.base.installed.pin(package) != self.head.installed.pin(package)

    def enters(self, condition: str) -> Maybe:
        """Whether head's releases meet a condition that base's do not."""
        if not any(self.changes(wanted.name) for wanted in requirements(condition)):
            return False
        was = self.base.installed.meets(condition)
        return every((self.head.installed.meets(condition), opposite(was)))

    def told(self, packages: Iterable[str]) -> str:
        """Such as "The change moves `langgraph` from `1.0.0` to `1.1.0`"."""

        def pin(side: Stack, package: str) -> str:
            text = side.installed.pin(package).text
            return quoted(text) if text else "any release"

        moves = (
            f"{quoted(name)} from {pin(self.base, name)} to {pin(self.head, name)}"
            for name in dict.fromkeys(packages)
            if self.changes(name)
        )
        return f"The change moves {' and '.join(moves)}"

    def place(self, names: Iterable[str]) -> Place | None:
        places = (self.head.runtime.places.get(name) for name in names)
        return next(filter(None, places), None)


def harm(effect: Effect, happens: Maybe) -> Iterator[Harm]:
    if happens is not False:
        yield Harm(effect, certain=happens is True)
