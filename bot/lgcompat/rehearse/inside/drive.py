"""The jobs of a rehearsal: each drives one copy of a thread as a client would, and reports."""

import inspect
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any

from langgraph.types import Command, StateSnapshot

from lgcompat.rehearse.inside import answers, channel, history, models, stand_ins, watch
from lgcompat.rehearse.inside.answers import Question
from lgcompat.rehearse.inside.plain import leaves, plain, question_text, text_of
from lgcompat.rehearse.inside.project import Project
from lgcompat.rehearse.inside.recall import Past
from lgcompat.rehearse.inside.saver import CopySaver, Row
from lgcompat.rehearse.inside.turns import next_turns

MAX_PAUSES = 12
MAX_TURNS = 10  # of a thread that is begun anew
MAX_STEPS = 60  # in one invocation: a stand-in's replies can keep a loop going
_CALL = re.compile(r"~__pregel_push, ~.*, (\d+), \d+")  # the path of a `@task`, with its position
_ROUTING = re.compile(r"branch:|join:|start:|__(?!end__|previous__|return__|root__)")


async def survey(project: Project, graph: str, threads: list[Row]) -> None:
    """Says which threads are alike, and what answers and inputs people have given them."""
    for rows in threads:
        with suppress(Exception):  # its own run will say what is wrong with it
            _, saver, config = await project.open(graph, rows)
            for each in history.exchanges(saver):
                if plain(each.answer) == each.answer:
                    channel.emit("given", each.node, each.position, each.answer)
            for given in history.inputs(saver).values():
                if plain(given) == given:
                    channel.emit("input", given)
            channel.emit("thread", rows["id"], history.digest(saver, config["configurable"]))


async def resume(project: Project, graph: str, rows: Row, plan: dict[str, Any]) -> str:
    driver = await Driver.of(project, graph, rows, plan)
    return await driver.resume()


async def begin_anew(project: Project, graph: str, rows: Row, plan: dict[str, Any]) -> str:
    driver = await Driver.of(project, graph, rows, plan)
    return await driver.begin_anew()


class _Recorder(CopySaver):
    stored: dict[str, dict[str, set[Any]]]  # by the nodes of a namespace, then by key

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        assert watch.run
        held = self.stored.get(history.nodes_of(config["configurable"].get("checkpoint_ns", "")))
        for key in new_versions:
            if held is not None and not _ROUTING.match(key) and key not in watch.run.replaced:
                now = set(leaves(plain(checkpoint["channel_values"].get(key))))
                if key not in held or not held[key] <= now:
                    watch.run.replaced.add(key)
        return super().put(config, checkpoint, metadata, new_versions)

    def put_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        super().put_writes(config, writes, task_id, task_path)
        channels = {key for key, _ in writes}
        if task_id == history.NO_TASK or channels == {history.RESUME}:
            return
        node = history.node_of(task_path)
        if (call := _CALL.fullmatch(task_path)) and watch.run and not watch.run.answered:
            channel.emit("unsaved", f"task {int(call[1])}")
        for key, value in writes:
            if not _ROUTING.match(key):
                channel.emit("write", task_id, key, plain(value))
        channel.emit("failed" if "__error__" in channels else "done", task_id, node)


class Driver:
    """`plan` is described by `Trial._play`, outside the sandbox."""

    def __init__(self, graph: Any, saver: _Recorder, config: Any, plan: dict[str, Any]) -> None:
        self.graph, self.saver, self.plan = graph, saver, plan
        self.config = config | {"recursion_limit": MAX_STEPS}
        self.options: dict[str, Any] = {}
        self.script = [history.Exchange(*each[:4]) for each in plan["script"]]
        self.sources = {id(e): each[4] for e, each in zip(self.script, plan["script"], strict=True)}
        self.past: list[history.Exchange] = []
        self.asked: Counter[str] = Counter()
        self.steering = answers.Steering(plan["word"])
        self.run = watch.WatchedRun(plan["now"], on_compare=self.steering.compared)

    @classmethod
    async def of(cls, project: Project, id: str, rows: Row, plan: dict[str, Any]) -> "Driver":
        graph, saver, config = await project.open(id, rows, _Recorder)
        saver.stored = {}
        driver = cls(graph, saver, config, plan)
        driver.options = run_options(graph, config, project.settings)
        watch.run = driver.run
        random.seed(0)
        tools, word = list(plan["tools"]), plan["word"]
        models.script = models.Script(plan["variant"], tools, [], word, _prompted, _made_up)
        return driver

    async def resume(self) -> str:
        state = await self.graph.aget_state(self.config, subgraphs=True)
        frames = dict(_frames(state))
        values = {path: plain(frame.values) for path, frame in frames.items()}
        pending = sum(len(frame.tasks) for frame in frames.values())
        waiting = self._waiting(state)
        ids = {id: [q.node, q.position, q.text, q.value] for id, q in waiting.items()}
        channel.emit("loaded", values, pending, ids, list(self.graph.channels))
        if not any(self.saver.checkpoints):
            channel.emit("unsaved", "subgraph")
        inputs = [*history.inputs(self.saver).values()]
        if self.plan["watching"]:
            self._note_origins(inputs)
        for writes in self.saver.writes.values():
            for row in writes.values():
                if row["channel"] == history.RESUME and row["task"] != history.NO_TASK:
                    self.run.stored[row["task"]] = len(self.saver.decoded(row["value"]))
        if (shown := self.plan["shown"]) is not None:  # people answer what they were shown
            waiting = {id: Question(*parts) for id, parts in shown.items()}
        if not pending if self.plan["finished"] is None else self.plan["finished"]:
            return await self._drive(self._next_input(inputs))
        for question in waiting.values():
            question.open = True
        return await self._drive(self._reply(waiting), pauses=1)

    async def begin_anew(self) -> str:
        begun = history.inputs(self.saver)
        if not begun or len(begun) > MAX_TURNS:
            return "unknown"
        inputs, turns = [*begun.values()], [*pairwise([*begun, "~"])]
        pasts = [history.exchanges(self.saver, *turn) for turn in turns]
        self._note_origins(inputs)
        self.saver.stored = {}
        if latest := self.saver.get_tuple(self.saver.config()):
            models.script.replay = history.replies(latest.checkpoint["channel_values"])
        models.script.past = recalled = Past(self.saver)
        if self.plan["finished"]:
            inputs, pasts = [*inputs, self._next_input(inputs)], [*pasts, []]
            turns.append(("~", "~"))
        for rows in (self.saver.checkpoints, self.saver.writes, self.saver.blobs):
            rows.clear()
        script = self.script
        for given, past, turn in zip(inputs, pasts, turns, strict=True):
            recalled.turn = turn
            self.past, self.script = past, script if past is pasts[-1] else []
            self.asked.clear()
            ending = await self._drive(given, pauses=-len(past))
        return ending

    def _note_origins(self, inputs: list[Any]) -> None:
        watch.supply([inputs, [each.answer for each in history.exchanges(self.saver)]])
        for namespace in sorted(
            self.saver.checkpoints, key=lambda n: min(self.saver.checkpoints[n])
        ):
            found = self.saver.get_tuple(self.saver.config(namespace))
            values = found.checkpoint["channel_values"] if found else {}
            watch.supply(
                [[m.content, [c["args"] for c in m.tool_calls]] for m in history.replies(values)]
            )
            saved: dict[str, list[Any]] = defaultdict(list)  # by tasks that have finished
            for _, key, value in (found and found.pending_writes) or ():
                saved[key].append(value)
            self.saver.stored[history.nodes_of(namespace)] = {
                key: set(leaves(plain(value))) for key, value in (values | saved).items()
            }
            for key, value in (*values.items(), *saved.items()):
                watch.hold(key, value)

    def _next_input(self, inputs: list[Any]) -> Any:
        chat = "messages" in self.graph.channels
        choices = next_turns(inputs, self.plan["inputs"], self.plan["word"], chat)
        if not choices:
            raise LookupError("there is no input to repeat")
        channel.emit("turns", len(choices))
        return choices[self.plan["turn"] % len(choices)]

    async def _drive(self, payload: Any, pauses: int = 0) -> str:
        while True:
            self.run.counts.clear()
            await self.graph.ainvoke(payload, self.config, **self.options)
            state = await self.graph.aget_state(self.config)
            waiting = self._waiting(state)
            for question in waiting.values():
                channel.emit("question", question.text)
            if not state.tasks or pauses >= MAX_PAUSES:
                channel.emit("final", plain(state.values), sorted(stand_ins.unset))
                return "paused" if state.tasks else "finished"
            payload, pauses = self._reply(waiting), pauses + 1

    def _waiting(self, state: Any) -> dict[str, Question]:
        found = {}
        for task in state.tasks:
            for each in task.interrupts if not getattr(task, "result", None) else ():
                value, text = plain(each.value), question_text(each.value)
                node, position, keys = self.run.asking.get(text) or self._stored_site(task, text)
                schema = getattr(each, "response_schema", None)
                id = getattr(each, "id", None) or each.interrupt_id
                found[id] = Question(node, position, text, value, schema, keys)
        return found

    def _stored_site(self, task: Any, text: str) -> tuple[str, int, list[str]]:
        node, position = history.site(self.saver, text) or (task.name, 0)
        return node, position, self.plan["keys"].get(text, [])

    def _reply(self, waiting: dict[str, Question]) -> Any:
        replies = {id: self._answer(question) for id, question in waiting.items()}
        if not replies:
            return None
        bare = len(replies) == 1 and not self.plan["by_id"]
        return Command(resume=next(iter(replies.values())) if bare else replies)

    def _answer(self, question: Question) -> Any:
        turn, others = sum(self.asked.values()), answers.candidates(question, self.plan["known"])
        if planned := self._take(self.past, question) or self._take(self.script, question):
            answer, source = planned.answer, self.sources.get(id(planned), answers.GIVEN)
        else:  # a question that comes again has not had what it wants
            answer, source = others[self.asked[question.text] % len(others)]
        self.asked[question.text] += 1
        site = question.node, question.position, question.text
        channel.emit("answered", *site, plain(answer), source, others)
        self.steering.note(turn, answer)
        watch.supply(answer)
        return answer

    def _take(self, script: list[history.Exchange], question: Question) -> history.Exchange | None:
        """The answer to the same words, or to the same place, or to a node that has gone."""
        texts = {each.question for each in (*self.past, *self.script)}
        site, nodes = (question.node, question.position), self.graph.nodes
        past = script is self.past
        tests: tuple[Callable[[history.Exchange], bool], ...] = (
            lambda each: each.question == question.text and each.position == question.position,
            lambda each: each.question == question.text and not past,
            lambda each: each[:2] == site and (question.text not in texts or past),
            lambda each: each.node not in nodes and each.position == question.position,
        )
        for fits in tests:
            for index, each in enumerate(script):
                if fits(each) and answers.suits(each.answer, question):
                    # The rows only suggest a task's last answer. One that was passed over is none.
                    passed = [e for e in script[:index] if not (past and e.question)]
                    script[: index + 1] = passed
                    return each
        return None


def _frames(state: Any, path: str = "") -> Any:
    yield path, state
    for task in state.tasks:
        if isinstance(task.state, StateSnapshot):
            yield from _frames(task.state, f"{path}|{task.name}{task.path[1:2]}")


def run_options(graph: Any, config: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """Each step is saved before the next begins, so that a cut run has reported whole steps."""
    taken = inspect.signature(graph.astream).parameters
    options: dict[str, Any] = {"durability": "sync"} if "durability" in taken else {}
    if "context" in settings:
        options["context"] = settings["context"]
    elif schema := getattr(graph, "context_schema", None):
        names = getattr(schema, "model_fields", None) or getattr(schema, "__annotations__", ())
        known = config["configurable"]
        with suppress(Exception):
            options["context"] = schema(**{name: known[name] for name in names if name in known})
    return options


def _prompted(messages: list[Any]) -> None:
    for message in messages:
        if message.type != "ai":
            watch.once("use", watch.task(), text_of(plain(message)))


def _made_up(reply: Any, picked: list[Any], variants: int) -> None:
    watch.supply([reply.content, [call["args"] for call in reply.tool_calls]])
    channel.emit("model", text_of(plain(reply)), picked, variants)
