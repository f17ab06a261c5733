"""Marks, as people write them."""

from datetime import date

import pytest

from lgcompat_rules.lifecycle.members import members
from lgcompat_rules.model.shape import Mark, Reading
from tests.reader.support import graph_of

DEPRECATED, BETA = Mark("deprecated"), Mark("beta")
FULL = Mark("deprecated", date(2026, 3, 1), "new")
BUILD = """
builder = StateGraph(State)
builder.add_node("first", step)
{}
builder.add_node("last", step)
graph = builder.compile()
"""


def marks(code, **request):
    found = members(Reading({"g": graph_of(code, **request)}))
    return {name.inner: member.mark for name, member in found.items() if member.mark}


@pytest.mark.parametrize(
    ("comment", "mark"),
    [
        ("# lgcompat: deprecated since=2026-03-01 use=new", FULL),
        ("#LGcompat : Deprecated, use = 'new', since: 2026/3/1", FULL),
        ("# noqa: E501  # lgcompat: depreciated since 2026-03-01 (use: `new`)\r", FULL),
        ('# lgcompat: pending use="a b"', Mark("pending", None, "a b")),
        ("# lgcompat: deprecated since=2026-13-45, so do not use it", DEPRECATED),
        ("# lgcompat: beta", BETA),
        ("# lgcompat: betamax", None),
        ("# lgcompat says that this is deprecated", None),
    ],
)
def test_a_comment(comment, mark):
    assert marks(BUILD.format(f'builder.add_node("old", step)  {comment}')).get("old") == mark


@pytest.mark.parametrize(
    "code",
    [
        '# lgcompat: beta\n# Why it is.\nbuilder.add_node("old", step)',
        'builder.add_node(\n    "old",\n    step,  # lgcompat: beta\n)',
        '(builder\n.add_node("a", step)\n.add_node("old", step)  # lgcompat: beta\n'
        '.add_node("b", step))',
        "def old(\n    state: State,\n):  # lgcompat: beta\n    pass\nbuilder.add_node(old)",
        "# lgcompat: beta\n@staticmethod\ndef old(state): ...\nbuilder.add_node('old', old)",
        "from langchain_core._api import beta\n@beta()\ndef old(s): ...\nbuilder.add_node(old)",
        'builder.add_sequence([\n("a", step),\n("old", step),  # lgcompat: beta\n("b", step),\n])',
    ],
)
def test_a_mark_is_on_one_node_alone(code):
    assert marks(BUILD.format(code)) == {"old": BETA}


@pytest.mark.parametrize(
    ("module", "arguments", "mark"),
    [
        ("warnings", "('Use another.')", DEPRECATED),
        ("typing_extensions", "('Use another.')", DEPRECATED),
        ("deprecated", "", DEPRECATED),
        ("deprecation", "(deprecated_in='1.0')", DEPRECATED),
        ("langchain_core._api", "('2026-03-01', alternative='new')", FULL),
        ("langchain_core._api.deprecation", "(since='0.3', pending=True)", Mark("pending")),
    ],
)
def test_a_decorator(module, arguments, mark):
    code = f"from {module} import deprecated\n@deprecated{arguments}\ndef old(state): ...\n"
    assert marks(code + BUILD.format("builder.add_node(old)")) == {"old": mark}


def test_keys():
    code = """
    from pydantic import BaseModel, Field
    from typing_extensions import deprecated

    class Order(BaseModel):
        a: str = ""  # lgcompat: beta
        b: str = ""
        # lgcompat: deprecated since=2026-03-01 use=new
        c: str = ""
        d: str = Field("", deprecated=True)
        e: Annotated[str, Field(deprecated="Use another.")] = ""
        f: Annotated[str, deprecated("Use another.")] = ""
        g: str = Field("", deprecated=False)
        h: str = Field("", deprecated=deprecated("Use another."))

    graph = StateGraph(Order).add_node(step).compile()
    """
    assert marks(code) == {"a": BETA, "c": FULL} | dict.fromkeys("defh", DEPRECATED)


def test_a_key_of_a_typed_dict_made_by_a_call():
    code = """
    Order = TypedDict("Order", {
        "a": str,  # lgcompat: beta
        "b": str,
    })
    graph = StateGraph(Order).add_node(step).compile()
    """
    assert marks(code) == {"a": BETA}


@pytest.mark.parametrize(
    ("code", "marked"),
    [
        ("b = StateGraph(State).add_node(step)\ngraph = b.compile()  # lgcompat: beta", "g"),
        ("# lgcompat: beta\ndef graph():\n    return StateGraph(State).add_node(step)", "g"),
        (
            "def graph():\n    b = StateGraph(State).add_node(step)  # lgcompat: beta\n"
            "    return b.compile()",
            "step",
        ),
        (
            "from langgraph.func import entrypoint\n"
            "@entrypoint()  # lgcompat: beta\ndef graph(order): ...",
            "g",
        ),
    ],
)
def test_a_graph_has_a_mark_of_its_own(code, marked):
    assert marks(code) == {marked: BETA}


def test_an_old_graph_id_can_have_a_variable_of_its_own():
    code = BUILD.format("") + "legacy = graph  # lgcompat: deprecated\n"
    assert (marks(code), marks(code, entry="legacy")) == ({}, {"g": DEPRECATED})
