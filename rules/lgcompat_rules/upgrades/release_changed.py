from __future__ import annotations

from collections.abc import Iterable, Iterator

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.thread import SaverSchema
from lgcompat_rules.upgrades.boundaries import BOUNDARIES, Boundary
from lgcompat_rules.upgrades.holdings import Holdings
from lgcompat_rules.upgrades.maybe import Maybe, every, some
from lgcompat_rules.upgrades.move import Upgrade, harm
from lgcompat_rules.upgrades.tested import SAVER_PACKAGES
from lgcompat_rules.upgrades.versions import requirements


def changes(transition: Transition) -> Iterator[Change]:
    if not transition.path:
        yield from crossings(Upgrade(transition), (b for b in BOUNDARIES if b.in_thread))


def crossings(move: Upgrade, boundaries: Iterable[Boundary]) -> Iterator[Change]:
    for boundary in boundaries:
        crossed = some(map(move.enters, boundary.entering))
        if crossed is not False and (not boundary.saver or _may_use(move, boundary.saver)):
            yield _crossing(move, boundary, crossed)


def _may_use(move: Upgrade, package: str) -> bool:
    head = move.head.runtime
    return package in head.versions or any(
        SAVER_PACKAGES.get(s.kind) == package for s in head.savers
    )


def _crossing(move: Upgrade, boundary: Boundary, crossed: Maybe) -> Change:
    def concerns(schema: SaverSchema | None) -> bool:
        return not boundary.saver or bool(schema and SAVER_PACKAGES[schema.kind] == boundary.saver)

    def outage(schema: SaverSchema | None) -> Maybe:
        if not (schema and boundary.in_database and concerns(schema)):
            return False
        return every((crossed, boundary.in_database(schema, move)))

    def judge(context: ThreadContext) -> Iterator[Harm]:
        thread = Holdings(context.thread.root, move.transition.base)
        if boundary.in_thread is None:
            yield from harm(boundary.effect, outage(thread.schema))
        elif concerns(thread.schema):
            yield from harm(boundary.effect, every((crossed, boundary.in_thread(thread, move))))

    packages = [wanted.name for each in boundary.entering for wanted in requirements(each)]
    unlocked = "" if crossed else " Without locked versions, it may or may not be crossed."
    return Change(
        subject=boundary.name,
        message=f"{move.told(packages)}, across a known boundary.{unlocked}",
        consequence=boundary.happens,
        fix=boundary.way_out,
        judge=judge,
        place=move.place(filter(move.changes, packages)),
        needs=boundary.needs,
        speculative=True,
        on_load=True,
        outage=outage if boundary.in_database else None,
    )


RULE = Rule(
    name="release-changed",
    summary="A library moves across a release that harms what some threads hold.",
    breaks="A few releases of LangGraph and its savers read older rows differently, and they are "
    "mostly patch releases. lgcompat knows each of them, in both directions, with the evidence in "
    "a thread's rows. Only the threads that show it block, and a bump that crosses none is clear.",
    example="""\
-langgraph==0.6.7
+langgraph==0.6.8""",
    safe_way="Each boundary has its own way out, which the finding gives: mostly a later release, "
    "or waiting for the threads to finish. docs/upgrading.md has the table.",
    changes=changes,
    effect=None,
)
