"""Changes beside code that cannot be followed, which leave that code as it was."""

from tests.gate.test_lookalikes import LISTED, errors

PICKED = """\
import library
from typing import NotRequired, TypedDict
from langchain.agents import AgentState, create_agent
from langchain.tools import ToolRuntime, tool

class State(AgentState):
    order: NotRequired[str]

class Refund(TypedDict):
    cents: int

@tool
def refund(what: Refund, runtime: ToolRuntime[None, State]):
    "Refunds."
    print(what)

graph = create_agent("model", library.pick([refund]), state_schema=State)
"""


def test_a_new_key_is_no_change_to_the_tools_that_are_handed_the_state(tmp_path):
    files = LISTED | {"graph.py": PICKED}
    added = "graph.py", "    order:", "    note: NotRequired[str]\n    order:"
    assert errors(tmp_path / "key", files, added) == set()
    assert "unresolved:g/tools" in errors(tmp_path / "field", files, ("graph.py", "cents", "euros"))


CHOSEN = """\
import library
from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain.tools import tool
from langgraph.types import interrupt

@tool
def refund(cents: int):
    "Refunds."
    print("red")

LEVEL = "high" if library.accepts([refund]) else "low"

def audit(state):
    return interrupt(LEVEL)

@before_model
def note(state, runtime):
    library.retry(audit, state)

graph = create_agent("model", [refund], middleware=[note])
"""


def test_code_that_rests_on_a_test_of_the_tools_does_not_rest_on_their_bodies(tmp_path):
    files = LISTED | {"graph.py": CHOSEN}
    assert errors(tmp_path / "body", files, ("graph.py", '"red"', '"blue"')) == set()
    assert errors(tmp_path / "level", files, ("graph.py", '"high"', '"top"'))
