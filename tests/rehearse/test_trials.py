"""Real threads, resumed under both sides of many small changes. All share one pair of sandboxes."""

import asyncio
import sys
from pathlib import Path

import langchain.agents  # noqa: F401  # imported once, and not under a patched `sys.modules`
import pytest
from langchain_core.messages import AIMessage

from lgcompat.rehearse.trial import Experience, Trial
from lgcompat.rehearse.wording import wording_of
from lgcompat.rehearse.worker import Side, started
from lgcompat.sources.memory import in_memory
from lgcompat_rules.model.place import Place
from tests.rehearse.projects import CENTS, IN_CENTS, ORDER, chain, files, paying, seed


def asking(body):
    return chain(f"def ask(state):\n    {body}", "ask")


def agent(tool, approval="True"):
    """Its model is a provider's, with no key. The thread was begun with a real model's reply."""
    return f"""
        from langchain.agents import create_agent
        from langchain.agents.middleware import HumanInTheLoopMiddleware
        from langchain_core.language_models import GenericFakeChatModel

        {tool}

        class Seeding(GenericFakeChatModel):
            def bind_tools(self, tools, **options):
                return self

        import builtins
        replies = getattr(builtins, "replies", None)
        model = Seeding(messages=replies) if replies else "anthropic:claude-sonnet-4-5"
        approvals = HumanInTheLoopMiddleware({{"refund": {approval}}})
        graph = create_agent(model, tools=[refund], middleware=[approvals])
    """


REFUND = """def refund(amount: int):
            "Refunds."
            print({})"""
GRAPHS = {
    "cents": CENTS,
    "both_forms": paying(
        '«state["price"]¦{"eur": state["price"]}»',
        't = state["total"]; print("paid", t«¦["eur"] if isinstance(t, dict) else t»)',
    ),
    "retyped": paying('«state["price"]¦{"eur": 1}»', 'print(state["total"]«¦["eur"]»)'),
    "silent_result": paying(IN_CENTS, 'return {"paid": state["total"]«¦ / 100»}'),
    "reworded": paying(reader="print(f\"«We paid¦Sent off» {state['total']} for you\")"),
    "new_for_all": paying(reader='print(state["total"]«¦ + 1»)'),
    "clock": paying(reader='print(datetime.now(), time.time() > 0, uuid.uuid4()«¦, sep=" "»)'),
    "sleeps": paying(reader="time.sleep(«3600¦7200»)"),
    "swallows": paying(
        IN_CENTS,
        """try: socket.socket()
                except OSError: print(state["total"])""",
    ),
    "spins": paying(reader="while «False¦True»: pass"),
    "crashes_before_calling": paying(reader='state["«total¦sum»"]; socket.socket()'),
    "rare_answer": asking('if interrupt("What now?") == "escalate": print(state["«name¦boss»"])'),
    "timestamp": asking('print(datetime.fromisoformat(interrupt("When?")), state["«name¦zone»"])'),
    "form": asking('form = interrupt("Fill in"); print(form["iban"], state["«name¦bank»"])'),
    "only_samples": asking('assert interrupt("Code?") in range(4242, 4300)«¦, "unknown"»'),
    "swapped": asking('print(interrupt("«Name¦City»?"), interrupt("«City¦Name»?"))'),
    "unasked": asking('print(«interrupt("Sure?")¦"yes"»)'),
    "tasks_swapped": """
        @task
        def fee(): return 1
        @task
        def tax(): return 2
        @entrypoint()
        def graph(order):
            first, second = «fee¦tax»().result(), «tax¦fee»().result()
            interrupt("Go?")
    """,
    "nothing_saved": """
        import builtins
        @task
        def fee():
            if hasattr(builtins, "replies"): raise ConnectionError
        @task
        def tax(): return 2
        @entrypoint()
        def graph(order):
            «fee¦tax»().result(), «tax¦fee»().result()
    """,
    "repeats": """
        @task
        def «charge¦bill»(): print("charged")
        @entrypoint()
        def graph(order):
            «charge¦bill»().result()
            interrupt("Go?")
    """,
    "overwritten": chain(
        """
        def quote(state):
            return {"total": 1}
        def review(state):
            interrupt("Pay?")
            return {"total": 2}
        def pay(state):
            print(state["total"])  # watched
        """,
        *("quote", "review", "pay"),
    ),
    "long_statement": paying(
        reader="""print(
                    state["total"]  # watched
                    if state["name"]
                    else state["price"],  # watched
                )"""
    ),
    "supplied": chain(
        """
        def first(state):
            return {"decision": interrupt("Approve?")}
        def second(state):
            interrupt("Sure?")
            if state["decision"] == "«yes¦approve»":  # watched
                print("paid")
        """,
        *("first", "second"),
    ),
    "next_turn": asking(
        'print(state.get("note", «""¦[]») + «"x"¦["x"]»); return {"note": «"x"¦["x"]»}'
    ),
    "relabelled": paying(IN_CENTS, "print(f\"paid {state['total']} «euros¦cents» today\")"),
    "prefixed": paying(
        '"«Sum up¦Summarise» the order"', 'print(«¦"Check this: " + »state["total"])'
    ),
    "answered_twice": chain(
        """
        def first(state):
            return {"price": int(interrupt("How much?"))}
        def second(state):
            print(interrupt("Pay?") == "yes"«¦, state["price"]»)
        """,
        *("first", "second"),
    ),
    "masked": chain(
        """
        def chat(state):
            if state["name"] == "Zebulon":
                return {"note": «"x"¦["x"]»}
            if "balance" in state["name"]:
                print(state["note"] + «"x"¦["x"]»)
        """,
        "chat",
    ),
    "tool_unit": agent(REFUND.format("amount«¦ / 100»") + "  # watched"),
    "tool_prompt": agent(
        REFUND.format("amount").replace("Refunds.", "«Refunds it.¦Pays it back.»")
    ),
    "more_decisions": agent(
        REFUND.format("amount"), '{"allowed_decisions": ["approve"«¦, "edit"»]}'
    ),
    "rejected": agent(REFUND.format("amount"), "«True¦False»"),
}
ANSWERED = {"swapped": ["Ann"], "supplied": ["yes"], "answered_twice": ["7"]}


def watched(head):
    for path, text in head.items():
        yield from (
            Place(path, n) for n, line in enumerate(text.splitlines(), 1) if "# watched" in line
        )


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    database, rows = tmp_path_factory.mktemp("trials") / "threads.db", {}
    call = {"name": "refund", "args": {"amount": 25}, "id": "1"}
    for name, code in GRAPHS.items():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                "builtins.replies", iter([AIMessage("", tool_calls=[call])]), raising=False
            )
            given = {"messages": [("user", "Refund me")]} if "create_agent" in code else ORDER
            rows[name] = seed(database, name, code, name, given, *ANSWERED.get(name, ()))

    async def rehearse():
        entries, python = {name: f"{name}.py:graph" for name in GRAPHS}, Path(sys.executable)
        base, head = in_memory(files(GRAPHS, False)), in_memory(files(GRAPHS, True))
        lines, wording = frozenset(watched(files(GRAPHS, True))), await wording_of(base, head)
        sides = Side("base", base, python, entries), Side("head", head, python, entries, "", lines)
        async with started(*sides) as workers:

            def trial(name, samples=None):
                experience = Experience(samples or {}, wording)
                return Trial(*workers, name, rows[name], experience=experience, doubted=True).run()

            found = {name: await trial(name) for name in GRAPHS}
            return found | {"with_samples": await trial("only_samples", {"Code": [4242]})}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lgcompat.rehearse.worker.RUN_CPU_SECONDS", 2)
        return asyncio.run(rehearse())


@pytest.mark.parametrize(
    ("name", "effect", "said"),
    [
        ("cents", "misread", "`cents.py:30` acts on a wrong value"),
        ("retyped", "crash", "`TypeError` at `retyped.py:30`"),
        ("silent_result", "lost", "a wrong `paid`"),
        ("crashes_before_calling", "crash", "`KeyError`"),
        ("rare_answer", "crash", "`KeyError`"),
        ("timestamp", "crash", "`KeyError`"),
        ("form", "crash", "`KeyError`"),
        ("swapped", "misdelivered", "another question"),
        ("tasks_swapped", "misdelivered", "another call"),
        ("unasked", "skipped", "nothing reads the answer"),
        ("repeats", "repeated", "does again"),
        ("next_turn", "crash", "`TypeError`"),
        ("masked", "crash", "`TypeError`"),
        ("rejected", "skipped", "nothing reads the answer"),
    ],
)
def test_harm_is_found_and_named_without_a_value(outcomes, name, effect, said):
    outcome = outcomes[name]
    assert (outcome.kind, outcome.judgement.effect) == ("harmed", effect)
    assert said in outcome.reason
    assert "Zebulon" not in repr(outcome) and "25.5" not in repr(outcome)


@pytest.mark.parametrize(
    "name",
    [
        "both_forms",
        "reworded",
        "clock",
        "sleeps",
        "with_samples",
        "tool_prompt",
        "prefixed",
        "nothing_saved",
        "more_decisions",
    ],
)
def test_a_harmless_change_agrees(outcomes, name):
    outcome = outcomes[name]
    assert (outcome.kind, outcome.judgement.effect, outcome.complete) == ("agrees", None, True)


@pytest.mark.parametrize("name", ["new_for_all", "answered_twice"])
def test_what_a_new_thread_does_too_is_only_a_new_route(outcomes, name):
    judgement = outcomes[name].judgement
    assert (judgement.kind, judgement.effect) == ("agrees", "rerouted")


def test_a_new_unit_beside_an_old_number_is_no_rewording(outcomes):
    assert outcomes["relabelled"].kind == "differs"


@pytest.mark.parametrize("name", ["supplied", "tool_unit"])
def test_what_a_person_or_a_model_gave_is_compared_with_base_alone(outcomes, name):
    assert not outcomes[name].as_base and outcomes[name].supplied


def test_within_a_statement_only_the_lines_that_ran_count(outcomes):
    assert [line.place for line in outcomes["long_statement"].lines] == [
        Place("long_statement.py", 31)
    ]


def test_a_line_that_ran_after_the_value_was_replaced_says_so(outcomes):
    [line] = outcomes["overwritten"].lines
    assert line.replaced == {"total"}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("swallows", "opens a connection or starts a process at `swallows.py:30`"),
        ("spins", "head runs out of time"),
        ("only_samples", "base itself raises `AssertionError`"),
    ],
)
def test_a_run_that_is_cut_short_is_not_complete(outcomes, name, said):
    outcome = outcomes[name]
    assert said in outcome.reason
    assert outcome.kind != "harmed" and not outcome.complete and not outcome.lines


def test_only_a_run_that_nothing_outside_can_steer_is_exhaustive(outcomes):
    exhaustive = [outcomes[name].exhaustive for name in ("both_forms", "clock", "tool_prompt")]
    assert exhaustive == [True, False, False]
