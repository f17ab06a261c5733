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
