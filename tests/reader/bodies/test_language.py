"""Each idiom runs twice, as Python and as its lowered body, and the two runs must agree."""

import asyncio
import copy
import inspect
import json
import textwrap

import pytest

from tests.reader.bodies.machine import Machine
from tests.reader.bodies.reading import node_body

STATES = [
    {"kind": "a", "count": 2, "items": ["x", "y"], "form": {"city": "Lyon"}},
    {"kind": "b", "count": 0, "items": [], "form": {}},
    {},
]

IDIOMS = {
    "reads and returns": """
        def node(state):
            return {"n": state["count"] + 1, "k": state.get("kind", "none").upper()}
    """,
    "a read comes before a later question": """
        def node(state):
            return [state["kind"], interrupt("one"), state["count"], interrupt("two")]
    """,
    "short circuits": """
        def node(state):
            a = state.get("count") and interrupt("and")
            b = state.get("count") or interrupt("or")
            return a, b, interrupt("if") if state.get("items") else print("else")
    """,
    "chained comparison": """
        def node(state):
            return 0 < state.get("count", 0) <= len(interrupt("q")), "z" not in state
    """,
    "walrus": """
        def node(state):
            if (form := state.get("form")) and (city := form["city"]):
                return {"city": city}
    """,
    "strings": r"""
        ASK = "Pay {who} {0}?\n"
        def node(state):
            interrupt(ASK.format(state["count"], who=state["kind"]))
            interrupt(f"a\t{{b}} \"{state['kind']}\"" " c" f'{"d"}' rf"\n{1}")
            interrupt("%s!" % state["kind"])
    """,
    "comprehensions": """
        def node(state):
            item = "outer"
            pairs = {item: interrupt(item) for item in state["items"] if item != "y"}
            flat = [a + b for a in state["items"] for b in "12"]
            return pairs, flat, item, any(i == "x" for i in state["items"])
    """,
    "loops": """
        def node(state):
            seen = []
            for i, item in enumerate(state["items"]):
                if item == "x":
                    continue
                seen.append(i)
                break
            else:
                print("none")
            while len(seen) < 2:
                seen += [interrupt("more")]
            return seen
    """,
    "changes in place": """
        def fill(update, value):
            update["filled"] = value
        def node(state):
            update = {"log": []}
            update["log"].append(1)
            update.setdefault("groups", []).extend(state["items"])
            update.update(extra=2)
            fill(update, state["kind"])
            state["form"]["zip"] = 69
            return {**update, "form": state["form"]}
    """,
    "unpacking": """
        def node(state):
            a, *rest, z = [0, *state["items"], 9]
            a, z = z, a
            return a, rest, z, state["items"][1:], -state["count"]
    """,
    "try": """
        def node(state):
            try:
                city = state["form"]["city"]
            except KeyError:
                return interrupt("city?")
            else:
                print(city)
            finally:
                print("done")
    """,
    "suppress, assert and raise": """
        from contextlib import suppress
        def node(state):
            with suppress(KeyError):
                print(state["kind"])
            assert state.get("kind")
            if not state["count"]:
                raise ValueError("none")
    """,
    "match": """
        def node(state):
            match state:
                case {"kind": "a" | "c" as kind, "items": [first, *others]} if interrupt(kind):
                    return first, others
                case {"count": int(n)} if n > 0:
                    return "some"
                case {"items": []}:
                    return "empty"
                case _:
                    return "other"
    """,
    "helpers with defaults and keywords": """
        def ask(what, *more, polite=True, **labels):
            return interrupt([what, more, polite, labels])
        def node(state):
            return ask("day"), ask("hour", 1, *state["items"], polite=False, **state["form"])
    """,
    "closures and lambdas": """
        def make(question):
            def node(state):
                total = 0
                def add(n):
                    nonlocal total
                    total += n
                add(state["count"])
                twice = lambda n: add(n) or add(n)
                twice(5)
                return interrupt(f"{question} {total}")
            return node
        node = make("Total?")
    """,
    "partial": """
        from functools import partial
        def review(role, state, *, level):
            return interrupt(f"{role} {level} {state['kind']}")
        node = partial(review, "boss", level=2)
    """,
    "decorators": """
        from functools import wraps
        def audited(label):
            def decorate(function):
                @wraps(function)
                def wrapper(*args, **kwargs):
                    print(label, args[0]["kind"])
                    return function(*args, **kwargs)
                return wrapper
            return decorate
        @audited("outer")
        @audited("inner")
        def node(state):
            return interrupt(state["count"])
    """,
    "classes": """
        class Base:
            prefix = "Is"
            def __call__(self, state):
                return {"ok": self.ask(state)}
            def ask(self, state):
                return interrupt(self.question)
        class Review(Base):
            def __init__(self, subject):
                self.subject = subject
            @property
            def question(self):
                return f"{self.prefix} {self.subject} fine?"
            def ask(self, state):
                print(self.tidy(state["kind"]))
                return super().ask(state)
            @staticmethod
            def tidy(text):
                return text.strip()
        node = Review("it")
    """,
    "an object made in the node": """
        class Wizard:
            def __init__(self, kind):
                self.kind, self.answers = kind, []
            def ask(self, what):
                self.answers.append(interrupt(f"{what} for {self.kind}"))
        def node(state):
            wizard = Wizard(state["kind"])
            wizard.ask("day")
            wizard.ask("hour")
            return wizard.answers
    """,
    "a table of handlers": """
        def first(state):
            return interrupt("first")
        def second(state):
            return interrupt("second")
        HANDLERS = {"a": first, "b": second}
        def node(state):
            for step in (second, first):
                step(state)
            return HANDLERS[state["kind"]](state), HANDLERS.get("c", first)(state)
    """,
    "records": """
        from dataclasses import dataclass
        @dataclass
        class Question:
            key: str
            text: str
            def ask(self):
                return interrupt(self.text)
        FORM = [Question("a", "A?"), Question("b", "B?")]
        def node(state):
            return {q.key: q.ask() for q in FORM}, Question(state["kind"], text="C?").ask()
    """,
    "enums": """
        from enum import StrEnum
        class Kind(StrEnum):
            A = "a"
        def node(state):
            return Kind(state["kind"]).value, Kind.A, Kind.A.name
    """,
    "async": """
        import asyncio
        async def ask(what):
            return interrupt(what)
        async def node(state):
            both = await asyncio.gather(ask("one"), *(ask(i) for i in state.get("items", [])))
            return both, await asyncio.to_thread(print, "aside")
    """,
    "generators and context managers": """
        from contextlib import contextmanager
        def questions(state):
            yield "first"
            yield from state["items"]
        @contextmanager
        def span(name):
            yield name.upper()
        def node(state):
            with span("s") as label:
                return label, list(map(str, list(questions(state))))
    """,
    "an import inside the function": """
        def node(state):
            from operator import add as plus
            return plus(state["count"], 1)
    """,
}


def outcome(run):
    try:
        return json.loads(json.dumps(run()))
    except Exception:
        return "failed"


def as_python(code, state):
    events = []

    def interrupt(question):
        events.append(("ask", question))
        return f"answer {len(events)}"

    scope = {"interrupt": interrupt, "print": lambda *args: events.append(("print", *args))}
    exec(textwrap.dedent(code), scope)

    def run():
        result = scope["node"](copy.deepcopy(state))
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    return outcome(run), json.dumps(events)


@pytest.mark.parametrize("idiom", IDIOMS)
def test_a_body_does_what_python_does(idiom):
    body = node_body(IDIOMS[idiom])
    for state in STATES:
        machine = Machine(state)
        result = outcome(lambda machine=machine: machine.call(body))
        assert (result, json.dumps(machine.events)) == as_python(IDIOMS[idiom], state)
    assert as_python(IDIOMS[idiom], STATES[0])[0] != "failed"
