"""Each edit, in the styles that projects are written in, judged by real resumes."""

import re

import pytest

from tests.fixes import styles
from tests.fixes.cases import edited, fix, judge, make

RENAME = ('"review"', '"approve"')
RENAME_KEY = (('"reason"', '"motive"'), ("reason:", "motive:"))
REVIEW = re.search(r"def review.*?\n\n\n", styles.STEPS, re.DOTALL)[0]
BYPASS = (
    ('builder.add_node("review", review)\n', ""),
    ('"collect", "review")\nbuilder.add_edge("review", ', '"collect", '),
)
LOG = edited(
    styles.PLAIN,
    ("import TypedDict", "import Annotated, TypedDict\nimport operator"),
    ("reason: str", "reason: Annotated[list[str], operator.add]"),
    ('interrupt("Why?")', '[interrupt("Why?")]'),
    ('state["reason"])\n    return {}', 'state["reason"])\n    return {"reason": ["seen"]}'),
)
ROUTED = edited(
    styles.PLAIN,
    (
        'add_edge("review", "pay")',
        'add_conditional_edges("review", lambda s: "pay" if s.get("reason") else END)',
    ),
)
STORED = edited(
    styles.PLAIN,
    ("class State", "from pydantic import BaseModel\n\n\n"
     "class Why(BaseModel):\n    text: str\n    urgent: bool = False\n\n\nclass State"),
    ("reason: str", "reason: Why"),
    ('interrupt("Why?")', 'Why(text=interrupt("Why?"))'),
    ('state["reason"]', 'state["reason"].text'),
)  # fmt: skip


def without_review(package):
    files = edited(
        package,
        ('REVIEW = "review"\n', ""),
        ("    builder.add_node(names.REVIEW, steps.review)\n", ""),
        ("names.COLLECT, names.REVIEW", "names.COLLECT, names.PAY"),
        ("from .audit import record\n", ""),
        ("END, START", "START"),
    )
    gone = r"(?s)def (after_)?review\(.*?\n\n\n|    builder.add_conditional_edges.*?\n    \)\n"
    return {path: re.sub(gone, "", text) for path, text in files.items() if "audit" not in path}


def change(before, *changes):
    return before, edited(before, *changes)


CHANGES = {
    "renamed-in-a-chain": change(styles.CHAINED, RENAME),
    "renamed-on-one-line": change(styles.ONE_LINE, RENAME),
    "renamed-in-a-sequence": change(styles.SEQUENCE, RENAME),
    "renamed-in-a-table": change(styles.TABLE, RENAME),
    "renamed-through-a-helper": change(styles.HELPER, RENAME),
    "renamed-on-self": change(styles.ON_SELF, RENAME),
    "renamed-constant-in-a-package": change(styles.PACKAGE, RENAME),
    "renamed-with-a-new-question": change(styles.PLAIN, RENAME, ("Approve?", "Is it fraud?")),
    "function-renamed-in-a-sequence": change(styles.SEQUENCE, ("collect", "ask_why")),
    "removed-from-a-package": (styles.PACKAGE, without_review(styles.PACKAGE)),
    "removed-from-a-table": change(
        edited(styles.TABLE, (', metadata={"step": name}', "")),
        ('"review": review, ', ""),
        (REVIEW, ""),
        ('["review"]', "[]"),
    ),
    "removed-from-self": change(
        styles.ON_SELF,
        (re.search(r"(?s) +def review.*?(?= +def add_)", styles.ON_SELF["graph.py"])[0], ""),
        ('        self.builder.add_node("review", self.review)\n', ""),
        ('"collect", "review"', '"collect", "pay"'),
        (re.search(r" +self.builder.add_cond.*\n", styles.ON_SELF["graph.py"])[0], ""),
        ('        routes = {True: "pay", False: END}\n', ""),
    ),
    "two-nodes-and-a-key-renamed": change(
        styles.PLAIN, RENAME, ('"collect"', '"intake"'), *RENAME_KEY
    ),
    "node-and-its-key-removed": change(
        styles.PYDANTIC,
        *BYPASS,
        (styles.by_attribute(REVIEW), ""),
        ("    reason: str = 'none'\n", ""),
        (", state.reason", ""),
        ('return {"reason": interrupt("Why?")}', 'interrupt("Why?")'),
    ),
    "key-renamed-in-a-package": change(styles.PACKAGE, *RENAME_KEY),
    "key-renamed-in-pydantic": change(styles.PYDANTIC, ("reason", "motive")),
    "key-renamed-in-a-dataclass": change(styles.DATACLASS, ("reason", "motive")),
    "key-renamed-with-a-reducer": change(LOG, *RENAME_KEY),
    "key-renamed-under-a-router": change(ROUTED, *RENAME_KEY),
    "new-fields-in-pydantic": change(
        styles.PYDANTIC, ("order: str\n", "order: str\n    tags: list[str]\n    memo: str | None\n")
    ),
    "new-list-read-outright": change(
        styles.PLAIN,
        ("    order: str\n", "    order: str\n    tags: list[str]\n"),
        ('{"reason": ', '{"tags": [], "reason": '),
        ('"paid", ', '"paid", *state["tags"], '),
    ),
    "stored-class-gains-a-field": change(
        STORED,
        ("text: str\n", "text: str\n    notes: list[str]\n"),
        ("Why(text", "Why(notes=[], text"),
    ),
    "stored-class-loses-a-field": change(STORED, ("    urgent: bool = False\n", "")),
    "graph-and-its-file-removed": (
        styles.PLAIN,
        {"other.py": styles.SEQUENCE["graph.py"].replace("pay", "ship"),
         "langgraph.json": '{"graphs": {"other": "./other.py:graph"}}'},
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def fixes(tmp_path_factory):
    root = tmp_path_factory.mktemp("styles")
    return {name: fix(make(root / name, *sides)) for name, sides in CHANGES.items()}


@pytest.fixture(scope="module")
def judged(fixes, tmp_path_factory):
    return judge(tmp_path_factory.mktemp("stores"), fixes.values())


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_mended(name, fixes, judged):
    fixed = fixes[name]
    assert (fixed.result.code, fixed.changed) == (0, True), fixed.result
    # Only where the author changed what a later step prints does the thread go otherwise.
    expected = "rerouted" if name == "node-and-its-key-removed" else "safe"
    assert [thread["fate"] for thread in judged.fates[name]] == [expected]
    judged.require_safe(fixed)
