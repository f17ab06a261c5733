"""Rehearses one thread: which scenarios to run, and what they add up to."""

import json
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lgcompat.rehearse.inside.plain import leaves
from lgcompat.rehearse.inside.samples import WORD
from lgcompat.rehearse.judging import Judgement, Runs, judge, stopped
from lgcompat.rehearse.trace import (
    GIVEN,
    GUESSED,
    GivenAnswer,
    RunTrace,
    Supplied,
    WatchedLine,
    trace_of,
)
from lgcompat.rehearse.wording import Wording
from lgcompat.rehearse.worker import SandboxWorker

JOBS = "lgcompat.rehearse.inside.drive"
# No further scenario is begun after this many runs. Each takes two, or up to four.
MAX_RUNS = 6
MAX_STEERED_RUNS = 24  # for a thread that has something to prove
MAX_VARIANTS = 12
MAX_WORDS = 6
MAX_INPUTS = 6  # of other threads, to try as a next turn
MAX_REFUSALS = 12  # scenarios that base itself raises on
MAX_KNOWN = 3  # answers kept for one question

Rows = dict[str, Any]  # as `ThreadRows.plain` gives them


@dataclass
class Experience:
    """What the rehearsal of one graph has learnt, for its other threads."""

    samples: Mapping[str, list[Any]] = field(default_factory=dict, repr=False)  # the policy's
    wording: Wording = field(default_factory=Wording, repr=False)
    answers: dict[tuple[str, int], list[tuple[Any, str]]] = field(default_factory=dict, repr=False)
    keys: dict[str, list[str]] = field(default_factory=dict, repr=False)
    inputs: list[Any] = field(default_factory=list, repr=False)
    now: float = field(default_factory=time.time)

    def learn(self, node: str, position: int, answer: Any, source: str) -> None:
        own = self.answers.setdefault((node, position), [])
        if len(own) < (MAX_KNOWN if source == GIVEN else 1) and all(answer != a for a, _ in own):
            own.insert(0 if own and own[0][1] != GIVEN else len(own), (answer, source))

    def hear(self, given: Any) -> None:
        if len(self.inputs) < MAX_INPUTS and given not in self.inputs:
            self.inputs.append(given)

    def known(self) -> list[list[Any]]:
        given = [[None, 0, part, a, GIVEN] for part, own in self.samples.items() for a in own]
        return given + [[*at, "", *each] for at, own in self.answers.items() for each in own]


@dataclass(frozen=True)
class Scenario:
    script: tuple[GivenAnswer, ...] = field(
        default=(), repr=False
    )  # later answers are the likeliest
    variant: int = 0  # of the stand-in model's choices
    turn: int = 0  # which of the possible next turns a finished thread gets
    word: str = field(default=WORD, repr=False)  # what the stand-in and a made-up turn say
    by_id: bool = False  # a lone answer is otherwise sent bare


@dataclass(frozen=True)
class TrialResult:
    judgement: Judgement
    lines: frozenset[WatchedLine] = frozenset()  # that ran, in scenarios that agreed
    as_base: bool = False  # no scenario needed a new thread to vouch for it
    supplied: frozenset[Supplied] = frozenset()  # in the scenarios that did
    channels: frozenset[str] = frozenset()
    # Every scenario was run to its end, and agreed.
    complete: bool = False
    # And nothing but the answers could have led it another way.
    exhaustive: bool = False
    identified: bool = False  # a run used the thread's id, so this holds for no other thread
    finished: bool | None = None  # as base found the thread, if it could load it
    intact: bool = False  # head loads all that base does
    vouched: bool = False  # its open questions got an answer that was not a guess
    replays: bool = False  # its open task calls a `@task` or a subgraph

    @property
    def kind(self) -> str:
        return self.judgement.kind

    @property
    def reason(self) -> str:
        return self.judgement.reason


@dataclass
class Trial:
    base: SandboxWorker
    head: SandboxWorker
    graph: str
    rows: Rows = field(repr=False)
    moved: Rows | None = field(default=None, repr=False)  # what head resumes, if not `rows`
    keys: Mapping[str, str] = field(default_factory=dict)  # those that the move renames
    experience: Experience = field(default_factory=Experience)
    doubted: bool = False  # something about it is unproven, so it is worth more scenarios
    _runs: int = 0
    _inputs: list[Any] = field(default_factory=list, repr=False)
    # Words that the code looks for only in a new thread, which may hold what this one lacks.
    _sought: list[str] = field(default_factory=list, repr=False)

    async def run(self) -> TrialResult:
        self._inputs = list(self.experience.inputs)  # other trials add to them meanwhile
        queue, tried = deque([Scenario()]), set[str]()
        judged: list[Judgement] = []
        traces: list[RunTrace] = []
        refusals: list[Judgement] = []
        agreed: list[tuple[RunTrace, Judgement]] = []
        most = MAX_STEERED_RUNS if self.doubted else MAX_RUNS
        while queue and self._runs - len(refusals) < most and len(refusals) < MAX_REFUSALS:
            scenario = queue.popleft()
            base = await self._play(self.base, "resume", self.rows, scenario)
            if base.ending in ("raised", "limit") or not (base.whole or base.loaded):
                refusals.append(stopped(base, "base"))
                queue.extendleft(self._retries(scenario, base, tried))
                queue.extend(self._others(scenario, base, tried, base))
                continue
            head, judgement = await self._compare(scenario, base)
            traces += (base, head)
            if judgement.kind == "harmed" and judgement.certain:
                return _outcome([judgement], [], traces, True)
            judged.append(judgement)
            if judgement.kind == "agrees":
                agreed.append((head, judgement))
            elif head.ending == "raised":
                queue.extendleft(self._retries(scenario, head, tried))
            self._learn(base)
            queue.extendleft(_worded(scenario, self._sought, tried))
            for trace in (base, head):
                queue.extend(self._others(scenario, trace, tried, base))
        return _outcome(judged or refusals, agreed, traces, bool(queue))

    async def _play(
        self,
        worker: SandboxWorker,
        job: str,
        rows: Rows,
        scenario: Scenario,
        after: RunTrace | None = None,
    ) -> RunTrace:
        """`after` is base's run of the scenario, which the others follow."""
        self._runs += 1
        plan = {
            "script": [list(answer) for answer in scenario.script],
            "known": self.experience.known(),
            "keys": self.experience.keys,
            "now": self.experience.now,
            "variant": scenario.variant,
            "tools": after.tools if after else [],
            "turn": scenario.turn,
            "inputs": self._inputs,
            "word": scenario.word,
            "finished": not after.pending if after else None,
            "by_id": scenario.by_id,
            "shown": after.shown if after and self.moved is None else None,
            "watching": bool(worker.side.watched),
        }
        return trace_of(await worker.run(f"{JOBS}:{job}", graph=self.graph, rows=rows, plan=plan))

    async def _compare(self, scenario: Scenario, base: RunTrace) -> tuple[RunTrace, Judgement]:
        followed = replace(scenario, script=tuple(base.answers))
        head = await self._play(self.head, "resume", self.moved or self.rows, followed, base)

        def anew(worker: SandboxWorker, leader: RunTrace) -> Callable[[], Awaitable[RunTrace]]:
            """A thread that crashed under head has not met all of base's questions."""
            rest = base.answers[len(leader.answers) :] if leader.ending == "raised" else []
            again = replace(scenario, script=(*leader.answers, *rest), by_id=False)
            return lambda: self._play(worker, "begin_anew", self.rows, again, base)

        async def fresh() -> RunTrace:
            trace = await anew(self.head, head)()
            self._sought = [word for word in trace.words if word not in head.words]
            return trace

        past, self._sought = anew(self.base, base), []
        wording, next_turn = self.experience.wording, not base.pending
        runs = Runs(
            base, head, fresh, past, wording, self.keys, next_turn, self.doubted, self.head.place
        )
        return head, await judge(runs)

    def _learn(self, base: RunTrace) -> None:
        """A guess that base took without asking again spares the next thread its refusals."""
        asked = Counter(answer.node for answer in base.answers)
        for answer in base.answers if base.ending == "finished" else ():
            if answer.source == GUESSED and asked[answer.node] == 1:
                self.experience.learn(answer.node, answer.position, answer.value, GUESSED)

    def _retries(self, scenario: Scenario, raised: RunTrace, tried: set[str]) -> Iterator[Scenario]:
        """The next likeliest answer, in place of the last one that was given."""
        if not raised.answers:
            return
        *earlier, last = raised.answers
        if not raised.keys.keys() <= self.experience.keys.keys():
            self.experience.keys |= raised.keys
            yield replace(scenario, script=tuple(earlier))
            return
        _is_new(tried, last)
        for value, source in raised.candidates[-1]:
            if _is_new(tried, other := last._replace(value=value, source=source)):
                yield replace(scenario, script=(*earlier, other))
                return

    def _others(
        self, scenario: Scenario, trace: RunTrace, tried: set[str], base: RunTrace
    ) -> Iterator[Scenario]:
        """Each further answer, choice and input is tried once, after what led to it here."""
        for answer in trace.answers:
            _is_new(tried, answer)
        turns = [Scenario(turn=n) for n in range(1, trace.turns) if _is_new(tried, ("turn", n))]
        yield from turns[:1]
        yield from _worded(scenario, trace.words, tried)
        offered = [
            (turn, value, source)
            for turn, candidates in enumerate(trace.candidates)
            for value, source in candidates
            if source == GIVEN
        ]
        # Base may do anything with an answer that only head looks for.
        own = [(t, v, s if trace is base else GUESSED) for t, v, s in trace.alternatives]
        for turn, value, source in (*own, *offered):
            other = trace.answers[turn]._replace(value=value, source=source)
            if _is_new(tried, other):
                yield replace(scenario, script=(*trace.answers[:turn], other))
        for variant in range(1, min(trace.variants, MAX_VARIANTS)):
            if _is_new(tried, ("variant", variant)):
                yield replace(scenario, variant=variant)
        yield from turns[1:]
        moved_ids = self.moved is None and trace.loaded and trace.shown.keys() != base.shown.keys()
        if self.doubted and moved_ids and _is_new(tried, ("by id",)):
            yield replace(scenario, by_id=True)


def _worded(scenario: Scenario, words: list[str], tried: set[str]) -> Iterator[Scenario]:
    for word in words[:MAX_WORDS] if scenario.word == WORD else ():
        if _is_new(tried, ("word", word, scenario.variant)):
            yield replace(scenario, word=word)


def _is_new(tried: set[str], choice: tuple[Any, ...]) -> bool:
    if isinstance(choice, GivenAnswer):
        choice = choice.node, choice.position, choice.value
    mark = json.dumps(choice)
    known = mark in tried
    tried.add(mark)
    return not known


def _outcome(
    judged: list[Judgement],
    agreed: list[tuple[RunTrace, Judgement]],
    traces: list[RunTrace],
    more: bool,
) -> TrialResult:
    order = ("harmed", "differs", "agrees", "not rehearsed")
    worst = min(judged, key=lambda each: (order.index(each.kind), each.effect is None))
    if not traces:
        return TrialResult(worst)
    if all(each.kind == "not rehearsed" and each.failure for each in judged):
        reason = f"head raises {worst.failure} on every answer that was tried"
        worst = Judgement("harmed", reason, "crash", worst.failure, certain=False)
    base, head = traces[:2]
    outcome = TrialResult(
        worst,
        identified=any(trace.identified for trace in traces),
        finished=not base.pending,
        replays=bool(base.pending) and any(replayed for *_, replayed in base.calls),
    )
    if worst.kind != "agrees":
        return outcome
    complete = all(each.kind == "agrees" for each in judged) and all(t.whole for t in traces)
    closed = not any(trace.open or trace.turns or trace.ending != "finished" for trace in traces)
    stops = (each.reason for each in judged if each.kind != "agrees")
    cuts = (stopped(trace, "the code").reason for trace in traces if trace.ending == "outside")
    held = {leaf for leaf in leaves(base.loaded) if leaf[1] not in ("", "None")}
    firsts = (answer for trace in traces for answer in trace.answers[: len(base.shown)])
    return replace(
        outcome,
        judgement=replace(worst, reason=next(stops, "") or next(cuts, "")),
        lines=frozenset(line for trace, _ in agreed for line in trace.lines()),
        as_base=all(each.as_base for _, each in agreed),
        supplied=frozenset(s for t, each in agreed if not each.as_base for s in t.supplied),
        channels=head.channels,
        complete=complete,
        exhaustive=complete and closed and not more,
        intact=held <= set(leaves(head.loaded)),
        vouched=any(answer.source == GIVEN for answer in firsts),
    )
