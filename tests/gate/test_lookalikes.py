"""Changes that a default, a sibling graph or a shared piece of code could hide."""

import pytest

from tests.gate.conftest import REFUNDS, listed, manifest
from tests.support.cli import lgcompat
from tests.support.git import write

TOOLS = """\
import os
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt
from pydantic import AfterValidator, BaseModel, field_validator
from typing import Annotated

@tool
def refund(order: str):
    "Refunds."
    print(order)

@tool
def lookup(order: str):
    "Finds."
    return order

"""
LISTED = {"langgraph.json": manifest(g="./graph.py:graph")}


def check(path, files, edit, *arguments):
    """`edit` is a file, a text in it, and what head has in its place."""
    name, old, new = edit
    assert old in files[name]
    head = files | {name: files[name].replace(old, new)}
    sides = "--base", write(path / "base", files), "--head", write(path / "head", head)
    return lgcompat("check", *sides, *arguments, "--format", "json").json


def errors(path, files, edit):
    return {f["id"] for f in check(path, files, edit)["findings"] if f["level"] == "error"}


@pytest.mark.parametrize(
    "overlay",
    [
        "CONFIG.update(local)",
        "CONFIG = {**CONFIG, **local}",
        "CONFIG |= local",
        "for key in local: CONFIG[key] = local[key]",
        "library.merge(CONFIG, local)",
    ],
)
def test_a_default_that_a_file_overrides_follows_that_file(project, overlay):
    project.start("waiting")
    settings = f"""\
import json, library
CONFIG = {{"steps": {{"review": True}}}}
local = json.load(open("local.json"))
{overlay}
"""
    optional = 'if CONFIG["steps"]["review"]: builder.add_node("review", ask)'
    graph = settings + REFUNDS.replace('builder.add_node("review", ask)', optional)
    files = LISTED | {"graph.py": graph, "local.json": '{"steps": {"review": true}}'}
    edit = "local.json", "true", "false"
    assert listed(check(project.path, files, edit, "--deployment", project.url())) == {
        "waiting": True
    }


def test_a_key_that_is_set_after_the_overlay_does_not_follow_the_file(tmp_path):
    settings = 'import json\nCONFIG = {**json.load(open("local.json")), "review": True}\n'
    optional = 'if CONFIG["review"]: builder.add_node("review", ask)'
    graph = settings + REFUNDS.replace('builder.add_node("review", ask)', optional)
    files = LISTED | {"graph.py": graph, "local.json": '{"review": true}'}
    assert not errors(tmp_path, files, ("local.json", "true", "false"))


FACTORY = f"""{TOOLS}
def make(tools):
    return create_agent("openai:gpt-4o", tools=tools, checkpointer=InMemorySaver())
"""


@pytest.mark.parametrize("order", [1, -1])
def test_each_agent_that_a_factory_gives_its_tools_to_is_compared(tmp_path, order):
    lines = ["support = make([refund])", "admin = make([refund, lookup])"][::order]
    files = {"factory.py": FACTORY, "app.py": "\n".join(["from factory import *", *lines])}
    edit = "app.py", "make([refund])", "make([lookup])"
    assert errors(tmp_path, files, edit) == {"tool-removed:app.support/refund"}


def test_a_caller_that_only_picks_options_is_compared_once_it_picks_others(tmp_path):
    factory = f"""{TOOLS}
def graph(config):
    held = [HumanInTheLoopMiddleware({{"refund": True}})] if config.get("careful") else []
    return create_agent("openai:gpt-4o", [refund], middleware=held, checkpointer=InMemorySaver())
"""
    script = 'from graph import graph\ndef main():\n    graph({"careful": True}).invoke({})\n'
    files = LISTED | {"graph.py": factory, "script.py": script}
    found = errors(tmp_path, files, ("script.py", "True", "False"))
    assert "node-removed:script.main/HumanInTheLoopMiddleware.after_model" in found
    harmless = check(tmp_path / "harmless", files, ("script.py", "({})", "({'messages': []})"))
    assert harmless["verdict"] == "clear"


@pytest.mark.parametrize("arm", ["first", "second"])
@pytest.mark.parametrize("edit", [("[refund]", "[]"), ('"edit"', '"reject"')])
def test_one_of_two_possible_agents_cannot_change_behind_the_other(tmp_path, arm, edit):
    def agent(name):
        held = 'HumanInTheLoopMiddleware({"refund": {"allowed_decisions": ["edit"]}})'
        return f'create_agent("{name}", [lookup] + [refund], middleware=[{held}])'

    graph = f"{TOOLS}graph = {agent('first')} if os.getenv('A') else {agent('second')}"
    change = "graph.py", agent(arm), agent(arm).replace(*edit)
    found = errors(tmp_path, LISTED | {"graph.py": graph}, change)
    assert "option-changed:g/variants.refund" in found


AGENT = 'graph = create_agent("openai:gpt-4o", {})'
DEEP = 'from deepagents import create_deep_agent\ngraph = create_deep_agent("openai:gpt-4o", {})'
FLAG = 'ON = os.getenv("ON", "1") == "1"\n'
HELD = "HumanInTheLoopMiddleware"
GATE = """\
class Gate(AgentMiddleware):
    def __init__(self, *questions):
        self.questions = questions
    def before_model(self, state, runtime):
        for question in self.questions:
            interrupt(question)
"""
CLERK = '{"name": "clerk", "description": "d", "system_prompt": "p", "tools": [refund]}'


@pytest.mark.parametrize(
    ("code", "edit", "finding"),
    [
        (AGENT.format("[lookup, refund] if ON else [lookup]"), '"1")', "option-changed"),
        (AGENT.format("[refund] if ON else [lookup, refund]"), "[refund] if", "option-changed"),
        (
            AGENT.format(f'[refund], middleware=[{HELD}({{"refund": True}} if ON else {{}})]'),
            '"1")',
            "option-changed",
        ),
        (
            AGENT.format(
                f'[refund], middleware=[{HELD}({{"refund": True, "a": True}}) if ON '
                f'else {HELD}({{"refund": True}})]'
            ),
            '"refund": True, ',
            "option-changed",
        ),
        (
            GATE + AGENT.format('middleware=[Gate("A?") if ON else Gate("B?", "C?")]'),
            '"B?", ',
            "interrupt-moved",
        ),
        (DEEP.format(f"subagents=[{CLERK}] if ON else []"), '"1")', "call-moved"),
    ],
)
def test_what_only_some_runs_have_is_compared_with_its_condition(tmp_path, code, edit, finding):
    files = LISTED | {"graph.py": TOOLS + FLAG + code}
    new = {'"1")': '"0")', "[refund] if": "[] if"}.get(edit, "")
    found = errors(tmp_path, files, ("graph.py", edit, new))
    assert finding in {id.partition(":")[0] for id in found}
    assert not errors(tmp_path / "harmless", files, ("graph.py", "gpt-4o", "gpt-5"))


def test_a_tool_that_every_run_now_has_is_no_change_to_its_calls(tmp_path):
    files = LISTED | {"graph.py": TOOLS + FLAG + AGENT.format("[refund] if ON else [lookup]")}
    assert not errors(tmp_path, files, ("graph.py", "[lookup]", "[lookup, refund]"))


def test_a_dict_that_gets_many_unknown_keys_is_still_read(tmp_path):
    puts = "".join(f'    CONFIG[os.getenv("KEY{n}")] = {n}\n' for n in range(60))
    settings = f'import os\nCONFIG = {{"on": True}}\nif os.getenv("MORE"):\n{puts}'
    graph = f"{settings}NAMES = list(CONFIG)\n{REFUNDS}"
    assert not errors(tmp_path, LISTED | {"graph.py": graph}, ("graph.py", '"paid"', '"Paid"'))


def test_a_hook_is_read_again_for_a_class_that_was_given_other_attributes(tmp_path):
    graph = f"""{TOOLS}
class Gate(AgentMiddleware):
    def before_model(self, state, runtime):
        for question in self.questions:
            interrupt(question)

def gate(*questions):
    class Own(Gate):
        pass
    Own.questions = list(questions)
    return Own()

first = create_agent("openai:gpt-4o", middleware=[gate("Name?", "Age?")])
second = create_agent("openai:gpt-4o", middleware=[gate("City?", "Street?")])
graph = first if os.getenv("A") else second
"""
    edit = "graph.py", '"City?", "Street?"', '"Street?", "City?"'
    assert errors(tmp_path, LISTED | {"graph.py": graph}, edit)


@pytest.mark.parametrize(
    "declared",
    [
        "@tool\ndef close(order: Order):",
        "@tool(args_schema=Order)\ndef close(id):",
        "@tool\ndef close(id: Annotated[str, AfterValidator(Order.long_enough)]):",
    ],
)
def test_another_validator_for_a_tools_arguments_is_a_change_to_its_open_calls(tmp_path, declared):
    graph = f"""{TOOLS}
class Order(BaseModel):
    id: str

    @field_validator("id")
    @classmethod
    def long_enough(cls, id):
        assert len(id) > 2  # at least
        return id

{declared}
    "Closes."

graph = create_agent("openai:gpt-4o", [close])
"""
    files = LISTED | {"graph.py": graph}
    assert errors(tmp_path, files, ("graph.py", "> 2", "> 9")) == {"tool-removed:g/close"}
    assert not errors(tmp_path / "comment", files, ("graph.py", "# at least", ""))


CHECK = """(cls, id):
        assert len(id) > 2, "too short"
        if len(id) > 20:
            raise ValueError("too long")
        return id
"""


@pytest.mark.parametrize(
    "model",
    [
        f'class Order(BaseModel):\n    id: str\n    @field_validator("id")\n    def fits{CHECK}',
        f"def fits{CHECK.replace('cls, ', '')}"
        "class Order(BaseModel):\n    id: Annotated[str, AfterValidator(fits)]\n",
    ],
)
def test_a_validator_that_only_words_its_refusal_differently(tmp_path, model):
    tool = '@tool(args_schema=Order)\ndef close(id):\n    "Closes."\n'
    files = LISTED | {"graph.py": TOOLS + model + tool + AGENT.format("[close]")}
    assert errors(tmp_path / "limit", files, ("graph.py", "> 20", "> 9"))
    assert not errors(tmp_path / "assert", files, ("graph.py", "too short", "Short!"))
    assert not errors(tmp_path / "raise", files, ("graph.py", '"too long"', 'f"{id} is long"'))


def test_a_validator_changes_with_the_constants_of_its_class(tmp_path):
    model = f"""\
from typing import ClassVar
class Order(BaseModel):
    MOST: ClassVar[int] = 20
    COLOUR: ClassVar[str] = "red"
    id: str
    @field_validator("id")
    def fits{CHECK.replace("20", "cls.MOST")}
@tool(args_schema=Order)
def close(id):
    "Closes."
"""
    files = LISTED | {"graph.py": TOOLS + model + AGENT.format("[close]")}
    assert errors(tmp_path, files, ("graph.py", "= 20", "= 9")) == {"tool-removed:g/close"}
    assert not errors(tmp_path / "harmless", files, ("graph.py", '"red"', '"blue"'))


def test_a_long_settings_module_does_not_cut_short_the_loop_that_adds_the_nodes(tmp_path):
    settings = "import os\n" + "".join(f'S{n} = os.getenv("S{n}") or "d"\n' for n in range(150))
    settings += "def enabled(name):\n    return True\n"
    loop = """\
import settings
def wire(name, step):
    builder.add_node(name, step)
for name, step in [("review", ask), ("pay", pay)]:
    if settings.enabled(name):
        wire(name, step)
"""
    graph = REFUNDS.replace('builder.add_node("review", ask)\nbuilder.add_node("pay", pay)\n', loop)
    files = LISTED | {"graph.py": graph, "settings.py": settings}
    assert not errors(tmp_path, files, ("graph.py", '"paid"', '"Paid"'))


def test_a_file_that_no_graph_imports_can_begin_to_change_its_settings(tmp_path):
    optional = 'if settings.REVIEW: builder.add_node("review", ask)'
    graph = "import settings\n" + REFUNDS.replace('builder.add_node("review", ask)', optional)
    main = "import settings\nprint(settings.REVIEW)\nfrom graph import graph\n"
    files = LISTED | {"graph.py": graph, "settings.py": "REVIEW = True\n", "main.py": main}
    edit = "main.py", "print(settings.REVIEW)", "settings.REVIEW = False"
    assert errors(tmp_path, files, edit) == {"node-removed:g/review"}
    assert not errors(tmp_path / "harmless", files, ("main.py", "print", "repr"))
