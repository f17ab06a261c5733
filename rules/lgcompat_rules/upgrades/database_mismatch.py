from __future__ import annotations

from collections.abc import Callable, Iterator

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import Effect
from lgcompat_rules.model.runtime import SERVER, Saver
from lgcompat_rules.model.thread import HIDDEN, Needs, SaverSchema
from lgcompat_rules.upgrades.boundaries import BOUNDARIES
from lgcompat_rules.upgrades.maybe import Maybe, agreed, every, opposite, some
from lgcompat_rules.upgrades.move import Stack, Upgrade, harm
from lgcompat_rules.upgrades.release_changed import crossings
from lgcompat_rules.upgrades.tested import SAVER_PACKAGES

_NEEDS = Needs(finished=True, encoding=True)
Test = Callable[[SaverSchema | None], Maybe]


def changes(transition: Transition) -> Iterator[Change]:
    if transition.path:
        return
    move = Upgrade(transition)
    yield from crossings(move, (boundary for boundary in BOUNDARIES if boundary.in_database))
    before, after = (
        {(s.kind, s.collections): s for s in side.savers if s.kind != SERVER}
        for side in transition.runtimes
    )
    added = [saver for key, saver in after.items() if key not in before]
    gone = [saver for key, saver in before.items() if key not in after]
    place = next((saver.place for saver in (*added, *after.values())), None)
    if any(saver.kind.endswith("postgres") for saver in added):
        misfits = _misfits(move)
        yield Change(
            subject="saver",
            message="The change opens the database with a saver that its tables were not made for.",
            consequence="Every write crashes, and `setup()` does not change the tables' keys.",
            fix="Keep the saver's class, or give the new one a database or a schema of its own.",
            judge=_judge("crash", misfits),
            place=place,
            needs=_NEEDS,
            speculative=True,
            outage=misfits,
        )
    if any(_may_strand(saver, move) for saver in gone):
        yield Change(
            subject="location",
            message="The code no longer opens the database or the collections of the threads.",
            consequence="The new saver does not find them, so each starts again from nothing.",
            fix="Copy the threads to the new saver as you deploy, then accept this finding.",
            judge=_judge("lost", _abandons(move)),
            place=place,
            needs=_NEEDS,
            speculative=True,
            on_load=True,
            outage=None if all(s.kind in SAVER_PACKAGES for s in gone) else lambda _: None,
        )


def _misfits(move: Upgrade) -> Test:
    def fits(side: Stack, schema: SaverSchema) -> Maybe:
        return agreed(saver.kind == schema.kind for saver in side.own_savers(schema))

    def test(schema: SaverSchema | None) -> Maybe:
        if not (schema and move.head.own_savers(schema)):
            return False
        return every((opposite(fits(move.head, schema)), fits(move.base, schema) is not False))

    return test


def _may_strand(saver: Saver, move: Upgrade) -> bool:
    """The two PostgreSQL savers look in the same tables."""
    kinds = (other.kind for other in move.head.runtime.savers)
    return not (saver.kind.endswith("postgres") and any(k.endswith("postgres") for k in kinds))


def _abandons(move: Upgrade) -> Test:
    def is_same_place(old: Saver, new: Saver) -> Maybe:
        pairs = zip(old.collections, new.collections, strict=True)
        return every(a == b or (False if a and b else None) for a, b in pairs)

    def test(schema: SaverSchema | None) -> Maybe:
        if not (schema and (before := move.base.own_savers(schema))):
            return False
        if after := move.head.own_savers(schema):
            return agreed(
                opposite(some(is_same_place(old, new) for new in after)) for old in before
            )
        # With no saver in sight, the code that makes it may have left the repository.
        return any(saver.kind != SERVER for saver in move.head.runtime.savers) or None

    return test


def _judge(effect: Effect, test: Test) -> Callable[[ThreadContext], Iterator[Harm]]:
    def judge(context: ThreadContext) -> Iterator[Harm]:
        rows = context.thread.root.encoding
        return harm(effect, test(None if rows is HIDDEN else rows.schema))

    return judge


RULE = Rule(
    name="database-mismatch",
    summary="The new saver does not fit the live database.",
    breaks="A saver's `setup()` often runs only at the first install, so a later release can need "
    "a column that the database lacks. The shallow PostgreSQL saver needs other keys than the "
    "ordinary one, and a saver of another kind finds no thread at all. Where every run would "
    "fail, the change blocks even if no thread waits.",
    example="""\
-saver = PostgresSaver(pool)
+saver = ShallowPostgresSaver(pool)""",
    safe_way="Run `setup()` before you deploy, or call it where the saver is made. Give a saver "
    "of another class its own tables, and copy the threads there.",
    changes=changes,
    effect=None,
)
