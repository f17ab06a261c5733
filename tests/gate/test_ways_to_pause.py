"""A setting can decide a pause by many ways other than an `if` around it."""

import pytest

from tests.gate.conftest import listed
from tests.gate.test_settings_sources import asking

SETUP = """
from typing import TypedDict
from langgraph.func import task
from langgraph.graph import START, StateGraph
class Inner(TypedDict):
    v: str
inner = StateGraph(Inner).add_node("q", lambda _: {"v": interrupt("Inner?")})
inner = inner.add_edge(START, "q").compile()
@task
def charge(amount):
    print("charge", amount)
def pick():
    return "high" if MODE == "full" else "low"
def insist():
    if MODE != "full":
        raise LookupError
TURNS = {"full": 2, "lite": 0}
"""
ASK = 'interrupt("Name?")'
IF_ON = f"\nif on:\n  {ASK}"
WAYS = {
    "subgraph": 'if pick() == "high":\n  inner.invoke({"v": ""})',
    "task": 'if pick() == "high":\n  charge(1).result()\ncharge(2).result()',
    "range": f"for _ in range(TURNS[MODE]):\n  {ASK}",
    "countdown": f'n = 2 if MODE == "full" else 0\nwhile n:\n  {ASK}\n  n -= 1',
    "append": 'on = []\nif MODE == "full":\n  on.append(1)' + IF_ON,
    "and, or": 'on = (MODE == "full" and "high" or "low") == "high"' + IF_ON,
    "function": f'act = (lambda: {ASK}) if MODE == "full" else (lambda: 1)\nact()',
    "match": 'match MODE:\n  case "full":\n    on = 1\n  case _:\n    on = 0' + IF_ON,
    "comprehension": 'on = [n for n in [1] if MODE == "full"]' + IF_ON,
    "missing entry": 'try:\n  on = {"full": 1}[MODE]\nexcept KeyError:\n  on = 0' + IF_ON,
    "any error": 'try:\n  on = {"full": 1}[MODE]\nexcept Exception:\n  on = 0' + IF_ON,
    "assertion": f'try:\n  assert MODE == "full"\n  {ASK}\nexcept AssertionError:\n  pass',
    "helper that raises": f"try:\n  insist()\n  {ASK}\nexcept LookupError:\n  pass",
    "conversion": f'try:\n  int(MODE.replace("full", "1"))\n  {ASK}\nexcept ValueError:\n  pass',
}


@pytest.mark.parametrize("way", WAYS)
def test_a_new_default_blocks_only_if_it_decides_the_pause(project, way):
    project.source = asking(SETUP, WAYS[way])
    project.start("waiting")
    harmful = project.source.replace('"MODE", "full"', '"MODE", "lite"')
    assert listed(project.check(harmful)) == {"waiting": True}
    assert not listed(project.check(project.source.replace('"MODEL", "small"', '"MODEL", "big"')))


def test_an_edit_inside_a_try_that_no_setting_decides_harms_no_thread(project):
    code = f'try:\n  print("red", state["order"].upper())\n  {ASK}\nexcept KeyError:\n  pass'
    project.source = asking("", code)
    project.start("waiting")
    edited = project.source.replace('"red", state["order"].upper()', '"blue", state["order"][0]')
    assert not listed(project.check(edited))
