"""`lgcompat fix` for a tool's renamed argument, judged by approving real open calls."""

import runpy
import shutil
import sys

import pytest
import yaml
from langchain_core.utils.function_calling import convert_to_openai_tool

from tests.fixes.cases import fix, judge
from tests.support.scoring import CASES

CASE = CASES / "agent-optional-argument-renamed"
AGENT = """\
from typing import Annotated

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from pydantic import BaseModel, Field

from fake_model import ScriptedModel

{}

graph = create_agent(
    ScriptedModel(), tools=[refund], middleware=[HumanInTheLoopMiddleware({{"refund": True}})]
)
"""
BODY = '''
    """Refund an order."""
    print("refunded", order_id, amount)
    return "ok"
'''
SCHEMA = """
class Refund(BaseModel):
    order_id: str
    amount: {}


@tool(args_schema=Refund)
"""
TOOLS = {
    "optional": "@tool\ndef refund(order_id: str, amount: int | None = None):",
    "with a default": "@tool\ndef refund(\n    order_id: str,\n    amount: int = 10,\n):",
    "required": '@tool\ndef refund(order_id: str, amount: Annotated[int, "Dollars"]):',
    "required first": "@tool\ndef refund(amount: int | str, order_id: str | int):",
    "in a schema": SCHEMA.format("int | None = None") + "def refund(order_id, amount=None):",
    "required in a schema": SCHEMA.format('int = Field(le=100, description="Dollars")')
    + "def refund(order_id: str, amount: int):",
}


def case_of(root, before, after):
    case = shutil.copytree(CASE, root)
    for side, source in ("before", before), ("after", after):
        (case / side / "graph.py").write_text(AGENT.format(source))
    spec = yaml.safe_load((CASE / "case.yaml").read_text().replace("partial_amount", "part"))
    del spec["threads"][1:]  # the first passes the argument, and awaits approval
    (case / "case.yaml").write_text(yaml.safe_dump(spec))
    return case


def renamed(root, name):
    source = TOOLS[name] + BODY
    return case_of(root / name.replace(" ", "-"), source, source.replace("amount", "part"))


@pytest.fixture(scope="module")
def fixes(tmp_path_factory):
    root = tmp_path_factory.mktemp("tools")
    return {name: fix(renamed(root, name)) for name in TOOLS}


@pytest.fixture(scope="module")
def judged(fixes, tmp_path_factory):
    return judge(tmp_path_factory.mktemp("stores"), fixes.values())


@pytest.mark.parametrize("name", TOOLS)
def test_an_approved_call_runs_with_its_old_argument(name, fixes, judged):
    assert (fixes[name].result.code, fixes[name].changed) == (0, True), fixes[name].result.out
    judged.require_safe(fixes[name])


@pytest.mark.parametrize("name", TOOLS)
def test_a_model_is_shown_only_the_new_name(name, fixes, monkeypatch, capsys):
    after = fixes[name].case / "after"
    monkeypatch.syspath_prepend(after)
    monkeypatch.delitem(sys.modules, "fake_model", raising=False)
    refund = runpy.run_path(after / "graph.py")["refund"]
    del sys.modules["fake_model"]
    shown = convert_to_openai_tool(refund)["function"]["parameters"]["properties"]
    assert shown.keys() == {"order_id", "part"}
    refund.invoke({"order_id": "A1", "part": 5})
    assert capsys.readouterr().out == "refunded A1 5\n"
    if "required" in name:
        assert refund.invoke({"order_id": "A1"}) == "Error: part is required."
    if name == "required in a schema":
        with pytest.raises(ValueError, match="less than or equal to 100"):
            refund.invoke({"order_id": "A1", "amount": 500})


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("order_id, part)", "order_id, part / 100)", "in another way"),
        ("part: int", "part: str", "its type changes too"),
        ("    print(", "    amount = 1\n    print(amount, ", "in another way"),
    ],
)
def test_a_new_unit_or_type_is_left_to_the_author(old, new, reason, tmp_path):
    before = TOOLS["optional"] + BODY
    after = before.replace("amount", "part").replace(old, new)
    fixed = fix(case_of(tmp_path / "case", before, after))
    assert (fixed.result.code, fixed.changed) == (1, False)
    assert reason in fixed.result.out
