"""Answers a question as a client might, and finds the other answers that are worth a run.

An answer is "given" if people, the policy or the question's own protocol vouch for it, "compared"
if the code tests for it, and otherwise "guessed".
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from lgcompat.rehearse.inside import channel
from lgcompat.rehearse.inside.plain import spelled
from lgcompat.rehearse.inside.samples import WORD, sample

GIVEN, COMPARED, GUESSED = "given", "compared", "guessed"
MAX_CONSTANTS = 8
MAX_WORD = 200
_GUESSES = ("yes", "1", "2030-01-02T10:00:00+00:00", "2030-01-02", "no", 1, True)
_INBOX = {"allow_accept": "accept", "allow_ignore": "ignore", "allow_respond": "response"}

Candidate = tuple[Any, str]


@dataclass
class Question:
    node: str
    position: int
    text: str
    value: Any = None  # plain
    schema: Any = None
    keys: list[str] = field(default_factory=list)  # that the code reads from the answer
    open: bool = False  # a person has been shown it already


def candidates(question: Question, known: list[list[Any]]) -> list[Candidate]:
    """Best first. `known` holds a node, a position, a part of a question, an answer, its source."""
    offered = [(answer, GIVEN) for answer in _offered(question.value, question.open)]
    found = [
        (answer, source)
        for node, position, part, answer, source in known
        if (part in question.text or part == question.node if part else False)
        or (not offered and (node, position) == (question.node, question.position))
    ]
    found += offered
    if isinstance(question.schema, dict):
        found += [(sample(question.schema, lambda among, n=n: among[n]), GIVEN) for n in (-1, 0)]  # type: ignore[misc]
    found += [(option, GIVEN) for option in _options(question.value)]
    if question.keys:
        found += [(dict.fromkeys(question.keys, guess), GUESSED) for guess in _GUESSES]
    found += [(guess, GUESSED) for guess in _GUESSES]
    unique = {repr(answer): (answer, source) for answer, source in reversed(found)}
    return [unique[key] for key in dict.fromkeys(repr(answer) for answer, _ in found)]


def suits(answer: Any, question: Question) -> bool:
    """An approval takes one decision for each call."""
    offered = next(_offered(question.value, True), None)
    if isinstance(offered, dict):
        given = answer.get("decisions", ()) if isinstance(answer, dict) else ()
        return len(given) == len(offered["decisions"])
    return True


def _offered(value: Any, editing: bool) -> Iterator[Any]:
    """Every decision that an approval allows. An edit repeats the arguments that were shown,
    so both sides can only be given one for a question that is open already.
    """
    match value:
        case {"action_requests": list(requests), "review_configs": list(configs)}:
            allowed = {config["action_name"]: config["allowed_decisions"] for config in configs}
            every = ("approve", "reject", "respond", *["edit"] * editing)
            rounds = [[kind] * len(requests) for kind in every]
            if requests[1:]:
                rounds.insert(2, ["reject", *["approve"] * len(requests[1:])])
            for kinds in rounds:
                pairs = list(zip(kinds, requests, strict=True))
                if any(kind in allowed.get(request["name"], ()) for kind, request in pairs):
                    yield {"decisions": [_decision(*pair, allowed) for pair in pairs]}
        case [{"action_request": _, "config": dict(config)}, *_]:
            for option, kind in _INBOX.items():
                if config.get(option):
                    yield [{"type": kind, "args": WORD if kind == "response" else None}] * len(
                        value
                    )
            if editing and config.get("allow_edit"):
                yield [{"type": "edit", "args": each["action_request"]} for each in value]


def _decision(kind: str, request: dict[str, Any], allowed: dict[str, list[str]]) -> dict[str, Any]:
    own = allowed.get(request["name"]) or [kind]
    kind = kind if kind in own else own[0]
    if kind == "edit":
        return {"type": kind, "edited_action": {"name": request["name"], "args": request["args"]}}
    return {"type": kind, "message": WORD} if kind == "respond" else {"type": kind}


def _options(value: Any) -> list[Any]:
    listed = isinstance(value, dict) and (value.get("options") or value.get("choices"))
    return [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []


class Steering:
    """Watches what the code compares the answers with: each constant opens another path.

    So does each text that it compares `word` with, which stand-in models and next turns say.
    """

    def __init__(self, word: str) -> None:
        self._word = word.casefold()
        self._parts: dict[str, tuple[int, Any, Any]] = {}  # by spelling: its turn, key and answer
        self._said: set[str] = set()

    def note(self, turn: int, answer: Any) -> None:
        parts = answer.items() if isinstance(answer, dict) else [(None, answer)]
        for key, part in parts:
            if isinstance(part, str | int | float):
                self._parts[spelled(part).strip().casefold()] = turn, key, answer
                if part is True or (key and part == "yes"):  # it may be tested for truth
                    self._offer(turn, key, answer, False, GUESSED)

    def compared(self, value: Any, other: Any, ordered: bool) -> None:
        if type(value) not in (str, int, float, bool) or len(str(value)) > MAX_WORD:
            return
        spelling = spelled(value).strip().casefold()
        many = type(other) in (list, tuple, set, frozenset, dict)
        constants = list(islice(other, MAX_CONSTANTS)) if many else [other]
        if spelling == self._word:
            for word in (each for each in constants if type(each) is str and each != value):
                if 0 < len(word) <= MAX_WORD and word not in self._said:
                    self._said.add(word)
                    channel.emit("word", word)
        if not (found := self._parts.get(spelling)):
            return
        turn, key, answer = found
        if ordered and type(other) in (int, float):
            constants = [other + 1, other - 1]
        as_text = isinstance(answer[key] if key else answer, str) and not isinstance(value, str)
        for constant in constants:
            if type(constant) is type(value) and constant != value:
                self._offer(*found, str(constant) if as_text else constant, COMPARED)
        if isinstance(value, str) and value in constants and not many:
            self._offer(turn, key, answer, "yes" if value == "no" else "no", GUESSED)

    def _offer(self, turn: int, key: Any, answer: Any, part: Any, source: str) -> None:
        other = answer | {key: part} if key else part
        if (mark := repr((turn, other))) not in self._said:
            self._said.add(mark)
            channel.emit("alternative", turn, other, source)
