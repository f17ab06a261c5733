"""Logic with a third answer, None, for what cannot be told."""

from collections.abc import Iterable

Maybe = bool | None


def some(answers: Iterable[Maybe]) -> Maybe:
    found: Maybe = False
    for answer in answers:
        if answer:
            return True
        found = None if answer is None else found
    return found


def every(answers: Iterable[Maybe]) -> Maybe:
    return opposite(some(map(opposite, answers)))


def opposite(answer: Maybe) -> Maybe:
    return None if answer is None else not answer


def agreed(answers: Iterable[Maybe]) -> Maybe:
    """What all the alternatives say, if they say the same."""
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None
