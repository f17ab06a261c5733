"""A condition follows all that can set the flag that it tests, and nothing else."""

from textwrap import indent

import pytest

from tests.gate.conftest import REFUNDS, listed
from tests.gate.test_lookalikes import LISTED, check
from tests.support.cli import lgcompat
from tests.support.git import write

GRAPH = """\
import json, os
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

class State(TypedDict):
    x: str

{setup}

builder = StateGraph(State)
builder.add_node("pay", lambda state: None)
builder.add_edge(START, "pay")
if {flag}:
    builder.add_node("review", lambda state: interrupt("ok?"))
    builder.add_edge("pay", "review")
graph = builder.compile()
"""
ENV = "REVIEW=true\nCOLOUR=red\n"
JSON = {"c.json": '{"review": true}'}
SETTER = "def configure(step):\n    global STEP\n    STEP = step\n"
OFF = ("c.json", "true", "false")


def settings(config="", body=""):
    fields = '    review: bool = True\n    colour: str = "red"\n'
    return (
        f"class S(BaseSettings):\n    model_config = SettingsConfigDict({config})\n{fields}{body}"
    )


def code(old, new):
    return "graph.py", old, new


# The code, the flag, other files, a harmful edit, and a harmless one.
CASES = {
    "env file of a settings class": (
        settings('env_file=".env", env_prefix="APP_"'),
        "S().review",
        {".env": "APP_REVIEW=true\nAPP_AUTO_REVIEW=red\n"},
        (".env", "true", "false"),
        (".env", "red", "blue"),
    ),
    "yaml file of a settings class": (
        settings('yaml_file="c.yaml"'),
        "S().review",
        {"c.yaml": "review: true\ncolour: red\n"},
        ("c.yaml", "true", "false"),
        ("c.yaml", "red", "blue"),
    ),
    "load_dotenv": (
        'from dotenv import load_dotenv\nload_dotenv("app.env")',
        'os.getenv("REVIEW") == "true"',
        {"app.env": ENV},
        ("app.env", "true", "false"),
        ("app.env", "red", "blue"),
    ),
    "env file but not its template": (
        "",
        'os.environ["REVIEW"] == "true"',
        {".env": ENV, ".env.example": ENV},
        (".env", "true", "false"),
        (".env.example", "true", "false"),
    ),
    "model validator": (
        """\
class S(BaseModel):
    stage: str = "prod"
    colour: str = "red"
    review: bool = True
    @model_validator(mode="after")
    def derive(self):
        self.review = self.stage in ("prod", "test")
        return self""",
        "S().review",
        {},
        code('"prod", "test"', '"test",'),
        code("red", "blue"),
    ),
    "field validator": (
        settings(
            body="""\
    @field_validator("review")
    @classmethod
    def flip(cls, value):
        return bool(value)
    @field_validator("colour")
    @classmethod
    def tidy(cls, value):
        return value.lower()"""
        ),
        "S().review",
        {},
        code("bool(value)", "not value"),
        code("lower", "upper"),
    ),
    "nested model": (
        'class F(BaseModel):\n    review: bool = True\n    colour: str = "red"\n'
        "class S(BaseModel):\n    features: F | None",
        "S(features={}).features.review",
        {},
        code("= True", "= False"),
        code("red", "blue"),
    ),
    "nested model from a file": (
        "class F(BaseModel):\n    review: bool = True\n"
        'class S(BaseModel):\n    features: F\n    colour: str = "red"',
        'S(**json.load(open("c.json"))).features.review',
        {"c.json": '{"features": {}}'},
        code("= True", "= False"),
        code("red", "blue"),
    ),
    "alias": (
        'class S(BaseModel):\n    review: bool = Field(True, alias="needsReview")',
        'S(needsReview=True, colour="red").review',
        {},
        code("needsReview=True", "needsReview=False"),
        code("red", "blue"),
    ),
    "coercion": (
        "class S(BaseModel):\n    review: bool\n    colour: str",
        'S(review="true", colour="red").review',
        {},
        code('"true"', '"false"'),
        code("red", "blue"),
    ),
    **{
        overlay: (
            'class S:\n    colour = "red"\n    def __init__(self, local):\n'
            f"        self.review = True\n        {overlay}",
            'S(json.load(open("c.json"))).review',
            JSON,
            OFF,
            code("red", "blue"),
        )
        for overlay in (
            "for key in local: setattr(self, key, local[key])",
            "self.__dict__.update(local)",
            "vars(self).update(local)",
        )
    },
    "globals": (
        'review, colour = True, "red"\nglobals().update(json.load(open("c.json")))',
        "review",
        JSON,
        OFF,
        code("red", "blue"),
    ),
    "star import": (
        "REVIEW = True\ntry:\n    from local import *\nexcept ImportError:\n    pass",
        "REVIEW",
        {"local.py": "COLOUR = 1\n"},
        ("local.py", "COLOUR = 1", "REVIEW = False"),
        ("local.py", "1", "2"),
    ),
    **{
        patch: (
            "import settings",
            flag,
            {
                "settings.py": 'REVIEW = True\nSTEPS = {"review": True, "colour": 1}\n',
                "main.py": f'{patch}\nsettings.STEPS["colour"] = "red"\n',
            },
            ("main.py", "True", "False"),
            ("main.py", "red", "blue"),
        )
        for patch, flag in (
            ("import settings\nsettings.REVIEW = True", "settings.REVIEW"),
            ("import settings\nON = True\ndef init():\n  settings.REVIEW = ON", "settings.REVIEW"),
            (
                'import settings\nfrom settings import STEPS as S\nS["review"] = True',
                'settings.STEPS["review"]',
            ),
        )
    },
    **{
        f"{store} in the application's entry": (
            "",
            'os.getenv("REVIEW", "on") == "on"',
            {"main.py": f'import os\n{store}\nos.environ["COLOUR"] = "red"\nimport graph\n'},
            ("main.py", old, new),
            ("main.py", "red", "blue"),
        )
        for store, old, new in (
            ('os.environ["REVIEW"] = "on"', '"on"', '"off"'),
            ('os.environ.setdefault("REVIEW", "on")', '"on"', '"off"'),
            ('os.environ.update(REVIEW="on")', '"on"', '"off"'),
            ('ALL = {"REVIEW": "on"}\nfor k in ALL:\n    os.environ[k] = ALL[k]', '"on"', '"off"'),
            ("pass", "pass", 'os.environ["REVIEW"] = "off"'),
        )
    },
    **{
        f"load_dotenv in the application's entry, {how}": (
            "",
            'os.getenv("REVIEW") == "true"',
            {
                "main.py": 'import dotenv\ndotenv.load_dotenv("conf/live")\nimport graph\n',
                "conf/live": ENV,
                "other.env": "REVIEW=false\n",
            },
            edit,
            ("conf/live", "red", "blue"),
        )
        for how, edit in {
            "with another value": ("conf/live", "true", "false"),
            "of another file": ("main.py", "conf/live", "other.env"),
            "removed": ("main.py", 'dotenv.load_dotenv("conf/live")', ""),
        }.items()
    },
    **{
        f"{store} after {first}": (
            "import settings",
            flag,
            {
                "settings.py": f"{first}\nOTHER = {{}}\n{SETTER}",
                "main.py": f'import settings\nsettings.{store}\nsettings.OTHER["colour"] = "red"\n',
            },
            ("main.py", '"review"', '"none"'),
            ("main.py", "red", "blue"),
        )
        for first, store, flag in (
            ("STEP = None", 'STEP = "review"', 'settings.STEP == "review"'),
            ("STEP = None", 'configure("review")', 'settings.STEP == "review"'),
            ("ON = {}", 'ON["review"] = True', 'settings.ON.get("review")'),
            ('ON = {"pay": True}', 'ON["review"] = True', '"review" in settings.ON'),
            ('ON = {"pay": True}', 'ON["review"] = True', '"review" in list(settings.ON)'),
            ('ON = {"pay": True}', 'ON.update({"review": True})', 'settings.ON.get("review")'),
            ('ON = ["pay"]', 'ON = ["review"]', '"review" in settings.ON'),
            ('ON = ["pay"]', 'ON.append("review")', '"review" in settings.ON'),
            ('ON = ["review", "none"]', 'ON.remove("review")', '"none" in settings.ON'),
        )
    },
    "another key of the same dict": (
        "import settings",
        'settings.ON.get("review")',
        {
            "settings.py": "ON = {}\n",
            "main.py": 'from settings import ON\nON["review"] = True\nON["colour"] = "red"\n',
        },
        ("main.py", "True", "False"),
        ("main.py", "red", "blue"),
    ),
    "a first store in a module that is imported for its effect": (
        "import settings, overrides",
        "settings.REVIEW",
        {"settings.py": "REVIEW = True\n", "overrides.py": "import settings\nCOLOUR = 1\n"},
        ("overrides.py", "COLOUR = 1", "settings.REVIEW = False"),
        ("overrides.py", "1", "2"),
    ),
    "configparser": (
        "from configparser import ConfigParser\nini, other = ConfigParser(), ConfigParser()\n"
        'ini.read("app.ini")\nother.read("red.ini")',
        'ini.getboolean("steps", "review")',
        {"app.ini": "[steps]\nreview=true\n"},
        ("app.ini", "true", "false"),
        code("red", "blue"),
    ),
    "argparse": (
        "import argparse\nparser = argparse.ArgumentParser()\n"
        'parser.add_argument("--review", default=True)\nprint("red")',
        "parser.parse_args().review",
        {},
        code("=True", "=False"),
        code("red", "blue"),
    ),
    **{
        store: (
            f'{store}\nos.environ["COLOUR"] = "red"',
            f'{read} == "on"',
            {},
            code('"yes"', '"no"'),
            code("red", "blue"),
        )
        for store, read in (
            ('os.environ.setdefault("REVIEW", "yes")', 'os.getenv("REVIEW")'),
            ('os.environ["REVIEW"] = "yes"', 'os.environ["REVIEW"]'),
            ('os.environ.update(REVIEW="yes")', 'os.environ.get("REVIEW")'),
        )
    },
}


@pytest.mark.parametrize("case", CASES)
def test_a_flag_follows_what_sets_it(tmp_path, case):
    setup, flag, others, harmful, harmless = CASES[case]
    files = LISTED | others | {"graph.py": GRAPH.format(setup=setup, flag=flag)}
    assert check(tmp_path / "harmful", files, harmful)["verdict"] != "clear"
    assert check(tmp_path / "harmless", files, harmless)["verdict"] == "clear"


def test_deleting_the_file_that_sets_a_variable_is_a_change(project):
    optional = 'if os.getenv("REVIEW"): builder.add_node("review", ask)'
    graph = "import os\n" + REFUNDS.replace('builder.add_node("review", ask)', optional)
    head = LISTED | {"graph.py": graph}
    base = head | {"main.py": 'import os\nos.environ["REVIEW"] = "1"\nimport graph\n'}
    sides = (
        "--base",
        write(project.path / "base", base),
        "--head",
        write(project.path / "head", head),
    )
    assert lgcompat("check", *sides, "--format", "json").json["verdict"] != "clear"


def test_another_service_in_a_global_that_was_none_harms_no_thread(project):
    project.start("waiting")
    graph = "import services\n" + REFUNDS.replace('print("paid",', "services.bank.pay(").replace(
        "def ask(state):\n", 'def ask(state):\n    services.bank.hold(state["order"])\n'
    ).replace("compile()", "compile(checkpointer=services.saver)")
    main = """\
import services, bank
from langgraph.checkpoint.sqlite import SqliteSaver
services.bank = bank.Client(timeout=5)
services.saver = SqliteSaver(bank.connect(timeout=5))
"""
    files = {"graph.py": graph, "services.py": "bank = saver = None\n", "main.py": main}
    report = project.check({"main.py": main.replace("5", "9")}, base=files)
    assert report["verdict"] == "clear"


def test_a_new_default_for_a_flag_that_guards_a_question_blocks_its_threads(project):
    flag = 'import os\nFIRST = os.getenv("FIRST", "1") == "1"\n'
    asking = 'def ask(state):\n    if FIRST:\n        interrupt("Name?")\n'
    project.source = flag + REFUNDS.replace("def ask(state):\n", asking)
    project.start("waiting")
    report = project.check(project.source.replace('"FIRST", "1"', '"FIRST", "0"'))
    assert listed(report) == {"waiting": True}
    assert not listed(project.check(project.source.replace('"paid"', '"Paid"')))


MODE = 'import os\nMODE = os.getenv("MODE", "full")\nMODEL = os.getenv("MODEL", "small")\n'
HIGH = 'if level == "high":\n    interrupt("Name?")'
CHOICES = {
    "global": ('level = "high" if MODE == "full" else "low"', HIGH),
    "statement": ("", f'level = "low"\nif MODE == "full":\n    level = "high"\n{HIGH}'),
    "helper": (
        'def pick():\n    if MODE == "full":\n        return "high"\n    return "low"',
        f"level = pick()\n{HIGH}",
    ),
    "threshold": (
        'MOST = 1 if MODE == "full" else 9',
        'if len(state["order"]) > MOST:\n    interrupt("Name?")',
    ),
    "table": ('ALL = {"full": ["Name?"], "lite": []}', "for q in ALL[MODE]:\n    interrupt(q)"),
    "table with a default": ('ALL = {"full": "high"}', f'level = ALL.get(MODE, "low")\n{HIGH}'),
}


def asking(setup, code):
    code = f'print(2 if MODEL == "small" else 3)\n{code}\n'
    ask = "def ask(state):\n"
    return f"{MODE}{setup}\n" + REFUNDS.replace(ask, ask + indent(code, "    "))


@pytest.mark.parametrize("case", CHOICES)
def test_a_new_default_that_decides_a_pause_by_way_of_a_value(project, case):
    project.source = asking(*CHOICES[case])
    project.start("waiting")
    report = project.check(project.source.replace('"MODE", "full"', '"MODE", "lite"'))
    assert listed(report) == {"waiting": True}
    assert not listed(project.check(project.source.replace('"MODEL", "small"', '"MODEL", "big"')))


def test_values_that_change_places_under_the_same_test(project):
    project.source = asking('FULL = MODE == "full"', f'level = "high" if FULL else "low"\n{HIGH}')
    project.start("waiting")
    swapped = project.source.replace('"high" if FULL else "low"', '"low" if FULL else "high"')
    assert listed(project.check(swapped)) == {"waiting": True}
    assert not listed(project.check(swapped.replace("if FULL", "if not FULL")))


@pytest.mark.parametrize(
    "code",
    [
        'interrupt("Name?" if MODE == "full" else "Close the account?")',
        'if MODE == "full":\n    interrupt("Name?")\nelse:\n    interrupt("Close the account?")',
    ],
)
def test_a_new_default_that_picks_another_question_warns_as_a_new_wording_does(project, code):
    project.source = asking("", code)
    project.start("waiting")
    report = project.check(project.source.replace('"MODE", "full"', '"MODE", "lite"'))
    assert [finding["rule"] for finding in report["findings"]] == ["question-changed"]
    assert listed(report) == {"waiting": False}


@pytest.mark.parametrize("first", ["{}", '{"age": True}'])
def test_a_key_that_another_module_adds_and_that_decides_a_pause(project, first):
    project.source = asking("", 'interrupt("Name?")')
    project.start("waiting")
    graph = asking("import settings", 'if settings.ON.get("name"):\n    interrupt("Name?")')
    main = 'import settings\nsettings.ON["name"] = True\nprint("red")\nimport graph\n'
    files = {"graph.py": graph, "settings.py": f"ON = {first}\n", "main.py": main}
    assert listed(project.check({"main.py": main.replace("True", "False")}, base=files))
    assert not listed(project.check({"main.py": main.replace("red", "blue")}, base=files))


STORES = {
    "variable": ('os.environ["REVIEW"] = {}', 'os.getenv("REVIEW") == "on"'),
    "pydantic setting": ('os.environ["REVIEW"] = {}', "S().review"),
    "global": ("settings.STEP = {}", 'settings.STEP == "on"'),
    "new key": ('settings.ON["review"] = {}', 'settings.ON.get("review") == "on"'),
    "setter": ("settings.configure({})", 'settings.STEP == "on"'),
}
VALUES = """\
MODE, COLOUR = "on", "red"
ALL = {"REVIEW": MODE}
def mode():
    return MODE
"""


def stored(flag, main, values=VALUES):
    return LISTED | {
        "graph.py": GRAPH.format(setup=f"import settings\n{settings()}", flag=flag),
        "settings.py": f"STEP = None\nON = {{}}\n{SETTER}",
        "main.py": f"import os, settings\n{main}\nimport graph\n",
        "conf/values.py": values,
    }


def assert_follows(tmp_path, files, path):
    assert check(tmp_path / "harmful", files, (path, '"on"', '"off"'))["verdict"] != "clear"
    assert check(tmp_path / "harmless", files, (path, "red", "blue"))["verdict"] == "clear"


@pytest.mark.parametrize("case", STORES)
def test_a_store_of_an_imported_value(tmp_path, case):
    store, flag = STORES[case]
    main = "from conf.values import COLOUR, MODE\nprint(COLOUR)\n" + store.format("MODE")
    assert_follows(tmp_path, stored(flag, main), "conf/values.py")


@pytest.mark.parametrize(
    "main",
    [
        'import conf.values\nos.environ["REVIEW"] = conf.values.MODE',
        'from conf import values as v\nos.environ["REVIEW"] = f"{v.mode()}"',
        'from conf.values import *\nos.environ["REVIEW"] = MODE',
        'def init():\n from .conf.values import MODE\n a = MODE\n b = a\n os.environ["REVIEW"] = b',
        'from conf.values import MODE\nif MODE == "on":\n  os.environ["REVIEW"] = "on"',
        "from conf.values import ALL\nos.environ.update(ALL)",
    ],
)
def test_the_ways_in_which_a_store_takes_an_imported_value(tmp_path, main):
    assert_follows(tmp_path, stored(STORES["variable"][1], main), "conf/values.py")


@pytest.mark.parametrize(
    "main",
    [
        'A = "on"\ndef pick():\n  return A\ndef paint():\n  A = "red"\nsettings.STEP = pick()',
        'B = 1\nif os.name == "on":\n  B = 2\nprint("red")\nsettings.STEP = B',
    ],
)
def test_a_store_of_a_value_that_its_own_file_computes(tmp_path, main):
    assert_follows(tmp_path, stored(STORES["global"][1], main), "main.py")


@pytest.mark.parametrize("made", ["Flags()", "load()", "Flags.load()", "Flags(MODE)"])
@pytest.mark.parametrize("read", ["mode", "get()"])
def test_a_store_of_an_object_that_another_file_makes(tmp_path, made, read):
    values = f"""\
MODE, COLOUR = "on", "red"
class Flags:
    def __init__(self, mode={"None" if "MODE" in made else "MODE"}):
        self.mode = mode
    def get(self):
        return self.mode
    @classmethod
    def load(cls):
        return cls()
def load():
    return Flags()
"""
    main = f"from conf.values import MODE, Flags, load\nsettings.STEP = {made}"
    assert_follows(
        tmp_path, stored(f'settings.STEP.{read} == "on"', main, values), "conf/values.py"
    )


def test_a_store_of_a_variable_that_an_env_file_sets(tmp_path):
    files = stored(STORES["global"][1], 'settings.STEP = os.getenv("MODE")')
    assert_follows(tmp_path, files | {".env": 'MODE="on"\nCOLOUR=red\n'}, ".env")


def test_a_variable_that_is_stored_from_itself(tmp_path):
    values = 'import os\nMODE, COLOUR = os.getenv("REVIEW", "on"), "red"\n'
    main = 'from conf.values import MODE\nos.environ["REVIEW"] = MODE'
    assert_follows(tmp_path, stored(STORES["variable"][1], main, values), "conf/values.py")


@pytest.mark.parametrize(
    ("store", "flag"),
    [
        ('settings.ON["review"] = "on"', "library.on(settings.ON)"),
        ('settings.ALL.append("on")', "library.on(settings.ALL)"),
        ('settings.NEW = "on"', 'getattr(settings, "NEW", False) == "on"'),
        ('settings.NEW = "on"', 'settings.NEW == "on"'),
        ('if os.name == "on":\n  settings.NEW = 1', 'hasattr(settings, "NEW")'),
        ('settings.STARRED = "on"', 'settings.STARRED == "on"'),
        ('settings.IMPORTED = "on"', 'settings.IMPORTED == "on"'),
        ('settings.TABLE["review"] = "on"', 'settings.TABLE.get("review") == "on"'),
    ],
)
def test_a_store_into_what_the_settings_module_does_not_spell_out(tmp_path, store, flag):
    files = stored(flag, f'{store}\nsettings.COLOUR = "red"')
    files["graph.py"] = "import library\n" + files["graph.py"]
    files["settings.py"] += "ALL = [1]\nfrom base import *\nfrom base import IMPORTED, TABLE\n"
    files["base.py"] = "STARRED = IMPORTED = 1\nTABLE = {}\n"
    assert_follows(tmp_path, files, "main.py")


@pytest.mark.parametrize("where", ["main.py", "settings.py"])
def test_the_default_for_a_global_that_only_some_runs_have(tmp_path, where):
    files = stored('getattr(settings, "NEW", "on").islower()', "")
    owner = "settings." if where == "main.py" else ""
    files[where] += f'import os\nif os.getenv("A"):\n  {owner}NEW = "x"\n'
    files["graph.py"] = files["graph.py"].replace(".islower()", ' == "o" + "n"')
    assert_follows(tmp_path, files, "graph.py")


@pytest.mark.parametrize(
    ("store", "flag"),
    [
        ("settings.NEW = True", 'getattr(settings, "NEW", False)'),
        ('settings.ON["name"] = True', "library.on(settings.ON)"),
    ],
)
def test_a_new_setting_that_decides_a_pause(project, store, flag):
    project.source = asking("", 'interrupt("Name?")')
    project.start("waiting")
    graph = asking("import library, settings", f'if {flag}:\n    interrupt("Name?")')
    main = f'import settings\n{store}\nsettings.COLOUR = "red"\nimport graph\n'
    files = {"graph.py": graph, "settings.py": "ON = {}\n", "main.py": main}
    assert listed(project.check({"main.py": main.replace("True", "False")}, base=files))
    assert not listed(project.check({"main.py": main.replace("red", "blue")}, base=files))


@pytest.mark.parametrize("made", ["Client()", "connect()"])
@pytest.mark.parametrize(
    "use",
    [
        'if services.bank is None:\n    raise RuntimeError("too early")',
        "if services.bank is None:\n    return {}",
        'if services.bank:\n    services.bank.hold(state["order"])',
    ],
)
def test_an_edit_to_a_stored_service_harms_no_thread(project, made, use):
    project.start("waiting")
    bank = "class Client:\n    def hold(self, order):\n        print(5)\n"
    files = {
        "graph.py": asking("import services", use),
        "services.py": "bank = None\n",
        "bank.py": bank + "def connect():\n    return Client()\n",
        "main.py": f"import services\nfrom bank import Client, connect\nservices.bank = {made}\n",
    }
    report = project.check({"bank.py": files["bank.py"].replace("5", "9")}, base=files)
    assert report["verdict"] == "clear"


def test_a_new_default_for_a_global_that_is_not_defined(project):
    project.source = asking("", 'interrupt("Name?")')
    project.start("waiting")
    graph = asking("import settings", 'if getattr(settings, "NEW", True):\n    interrupt("Name?")')
    files = {"graph.py": graph, "settings.py": 'COLOUR = "red"\n'}
    assert listed(project.check({"graph.py": graph.replace(", True)", ", False)")}, base=files))
    assert not listed(project.check({"settings.py": 'COLOUR = "blue"\n'}, base=files))


def many_tests(count):
    tests = (f'if os.getenv("TIER_{n}"):\n    level = "low"\n' for n in range(count))
    return 'level = "high"\n' + "".join(tests)


def test_values_that_change_places_behind_more_tests_than_are_tried(project):
    last = 'level = level if MODE == "full" else "low"\n'
    project.source = asking("", many_tests(90) + last + HIGH)
    project.start("waiting")
    swapped = project.source.replace(
        'level if MODE == "full" else "low"', '"low" if MODE == "full" else level'
    )
    assert listed(project.check(swapped)) == {"waiting": True}
    assert not listed(project.check(project.source.replace('"MODEL", "small"', '"MODEL", "big"')))


@pytest.mark.parametrize(
    "code",
    [
        'level = last = "low"\nfor _ in "ab":\n    level = last\n    last = pick()',
        'level = "low"\nfor level in ["high", "low"]:\n    if MODE == "full":\n        break',
        'level = "high"\ntry:\n    insist()\nexcept KeyError:\n    level = "low"',
    ],
)
def test_a_setting_that_reaches_a_pause_through_a_loop_or_a_handler(project, code):
    helpers = 'def pick():\n    return "high" if MODE == "full" else "low"\n'
    helpers += 'def insist():\n    if MODE != "full":\n        raise KeyError'
    project.source = asking(helpers, f"{code}\n{HIGH}")
    project.start("waiting")
    report = project.check(project.source.replace('"MODE", "full"', '"MODE", "lite"'))
    assert listed(report) == {"waiting": True}


def test_a_service_that_a_lifespan_hands_to_a_setter_does_not_bring_in_the_application(tmp_path):
    main = """\
from conf.values import MODE, Bank, routes
async def lifespan(app):
    bank = Bank(app.state.pool)
    if MODE == "on":
        settings.configure(bank)
def create():
    # It has no global state.
    app = routes(lifespan)
    return app
app = create()
"""
    values = """\
MODE = "on"
class Bank:
    async def hold(self):
        print("red")
def routes(lifespan):
    print("red")
"""
    assert_follows(tmp_path, stored("settings.STEP", main, values), "conf/values.py")


@pytest.mark.parametrize(
    ("code", "edit"),
    [
        ('if MODE == "full":\n    CALL', ('"MODE", "full"', '"MODE", "lite"')),
        (
            'level = "high" if MODE == "full" else "low"\nif level == "high":\n    CALL',
            ('"MODE", "full"', '"MODE", "lite"'),
        ),
        ('if len(state["order"]) > 1:\n    CALL', ("> 1", "> 50")),
        ("CALL", ('"Name?", "Age?"', '"Age?", "Name?"')),
        ('first = first if MODE == "full" else "Pin?"\nCALL', ('"MODE", "full"', '"MODE", "lite"')),
    ],
)
def test_a_new_way_to_call_code_that_may_pause_unseen(project, code, edit):
    setup = "import itertools\ndef field(_, question):\n    return interrupt(question)"
    call = 'list(itertools.accumulate([first, second], field, initial=""))'
    project.source = asking(setup, 'first, second = "Name?", "Age?"\n' + code.replace("CALL", call))
    project.start("waiting")
    assert listed(project.check(project.source.replace(*edit))) == {"waiting": True}
    assert not listed(project.check(project.source.replace('"MODEL", "small"', '"MODEL", "big"')))


@pytest.mark.parametrize(
    ("main", "route"),
    [
        ("from conf.values import mode\nsettings.STEP = mode()", "mode"),
        ("from conf import values\nsettings.STEP = values.MODE", "values"),
    ],
)
def test_a_route_of_the_same_name_does_not_make_a_service_of_a_setting(tmp_path, main, route):
    files = stored(STORES["global"][1], main) | {"api.py": f"async def {route}():\n    pass\n"}
    assert_follows(tmp_path, files, "conf/values.py")
