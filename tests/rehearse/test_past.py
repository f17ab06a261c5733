"""Threads whose way a model chose, so that beginning them anew needs its earlier replies."""

import asyncio
import sys
from pathlib import Path

import langchain.chat_models  # noqa: F401  # once, and not under a patched `sys.modules`
import pytest
from langchain_core.messages import AIMessage

from lgcompat.rehearse.trial import Experience, Trial
from lgcompat.rehearse.worker import Side, started
from lgcompat.sources.memory import in_memory
from tests.rehearse.projects import chain, files, seed

MODEL = """
import builtins
from typing import Literal
from langchain.chat_models import init_chat_model
from langgraph.graph import add_messages
from pydantic import BaseModel

class State(State):
    messages: Annotated[list, add_messages]

class Triage(BaseModel):
    decision: Literal["ignore", "refund"]
    note: str | None

def ask(prompt, schema=None):
    if replies := getattr(builtins, "replies", None):
        return schema(decision="refund", note="5") if schema else replies
    model = init_chat_model("anthropic:claude-sonnet-4-5")
    return (model.with_structured_output(schema) if schema else model).invoke(prompt)

def review(state):
    interrupt("Go on?")
"""


def triaged(writes, reader):
    code = f"""
        def triage(state):
            found = ask("Triage", Triage)
            return {{"decision": found.decision, {writes}}}
        def act(state):
            if state["decision"] == "refund":
                {reader}
    """
    return MODEL + chain(code, "triage", "review", "act")


CENTS = '"total": state["price"]«¦ * 100»'
GRAPHS = {
    "chosen": triaged(CENTS, 'print(state["total"]«¦ / 100»)'),
    "prompted": triaged(CENTS, "ask(f\"Refund {state['total']«¦ / 100»}\")"),
    "prompted_anew": triaged('"total": 1', "ask(f\"Refund {state['total']«¦ + 1»}\")"),
    "shaped": triaged('"note": «"EUR " + ¦»found.note', 'print(«¦"EUR " + »state["note"])'),
    "sought": triaged(
        '«¦"note": state["name"]»',
        'to = ask("To whom?").content; print("sent"«¦ if to == state.get("note") else "refused"»)',
    ),
    "in_subgraph": MODEL
    + chain(
        """
        def draft(state):
            return {"messages": [ask("Draft")], "total": state["price"]«¦ * 100»}
        def send(state):
            print(state["messages"][-1].content, state["total"]«¦ / 100»)
        """,
        *("draft", "review", "send"),
    )
    + chain("inner = graph", "inner"),
    "not_extracted": MODEL
    + chain(
        """
        def extract(state):
            if hasattr(builtins, "replies") or ask("Extract", Triage).note is None:
                print(interrupt("Which?"), state["«name¦boss»"])
        """,
        "extract",
    ),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    database = tmp_path_factory.mktemp("past") / "threads.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("builtins.replies", AIMessage("Dear Zebulon"), raising=False)
        rows = {name: seed(database, name, code, name) for name, code in GRAPHS.items()}

    async def rehearse():
        entries, python = {name: f"{name}.py:graph" for name in GRAPHS}, Path(sys.executable)
        base, head = in_memory(files(GRAPHS, False)), in_memory(files(GRAPHS, True))
        sides = Side("base", base, python, entries), Side("head", head, python, entries)
        async with started(*sides) as workers:
            known = Experience({"?": ["yes"]})
            return {
                name: await Trial(*workers, name, rows[name], experience=known, doubted=True).run()
                for name in GRAPHS
            }

    return asyncio.run(rehearse())


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("chosen", "acts on a wrong value"),
        ("in_subgraph", "acts on a wrong value"),
        ("prompted", "gives a model or a library a wrong value"),
        ("sought", "acts on a wrong value"),
    ],
)
def test_a_new_thread_takes_the_same_way_and_so_shows_the_harm(outcomes, name, said):
    assert outcomes[name].kind == "harmed"
    assert said in outcomes[name].reason


def test_a_prompt_that_changes_for_a_new_thread_too_is_no_harm(outcomes):
    assert outcomes["prompted_anew"].kind == "agrees"


def test_a_reply_inferred_from_what_the_old_code_wrote_vouches_for_nothing(outcomes):
    assert outcomes["shaped"].kind == "differs"


def test_a_question_behind_an_empty_field_is_reached(outcomes):
    assert "`KeyError`" in outcomes["not_extracted"].reason
