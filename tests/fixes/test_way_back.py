"""Each one-way warning against a real resume under the old code, before and after the split."""

import json
import shutil
import subprocess

import pytest

from tests.fixes.cases import HARMLESS, MANIFEST, contents, edited, fix, make
from tests.releases import checking
from tests.releases.scenarios import OUTCOMES, SCENARIOS, pins
from tests.support.cli import lgcompat
from tests.support.git import Repo, write
from tests.support.scoring import observe

STORING = {
    "models.py": "from pydantic import BaseModel\n\n\nclass Reason(BaseModel):\n    text: str\n",
    "graph.py": """\
from typing import Annotated, TypedDict

from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from models import Reason


def extend(notes, updates):
    return [*notes, *(note for update in updates for note in update)]


class State(TypedDict, total=False):
    order: str
    reason: Reason
    notes: list


def collect(state):
    return {"reason": Reason(text=interrupt("Why?")), "notes": ["asked"]}


def review(state):
    interrupt("Approve?")


def pay(state):
    print("paid", state["order"], state["reason"].text, state["notes"])


builder = StateGraph(State)
builder.add_node("collect", collect)
builder.add_node("review", review)
builder.add_node("pay", pay)
builder.add_edge(START, "collect")
builder.add_edge("collect", "review")
builder.add_edge("review", "pay")
graph = builder.compile()
""",
    "requirements.txt": "langgraph==1.3.6\n",
}


def with_step(body):
    node = f"def screen(state):\n    {body}\n\n\nbuilder = StateGraph(State)\n"
    node += 'builder.add_node("screen", screen)'
    edges = 'add_edge("collect", "screen")\nbuilder.add_edge("screen", "review")'
    return edited(
        STORING, ("builder = StateGraph(State)", node), ('add_edge("collect", "review")', edges)
    )


ONE_WAY = {
    "approve": edited(STORING, ('"review"', '"approve"')),
    "screen": with_step('interrupt("Is it fraud?")'),
    "motive": edited(STORING, ('"reason"', '"motive"'), ("    reason:", "    motive:")),
    "Reason": edited(STORING, ("from models import", "from shop.schemas import"))
    | {
        "shop/__init__.py": "",
        "shop/schemas.py": STORING["models.py"],
        "models.py": "from shop.schemas import Reason\n",
    },
    "notes": edited(STORING, ("notes: list", "notes: Annotated[list, DeltaChannel(extend)]")),
}


def warnings(before, after, store):
    asked = "--deployment", f"sqlite:///{store}", "--format", "json"
    report = lgcompat("check", after, "--base", before, *asked).json
    assert report["verdict"] == "clear", report["findings"]
    return {found["subject"] for found in report["findings"] if found["rule"] == "one-way"}


def pair(root, name, saving, resuming):
    return make(root / name, contents(saving), contents(resuming))


@pytest.fixture(scope="module")
def fates(tmp_path_factory):
    """By change, how the threads of one version fare under another."""
    root, cases = tmp_path_factory.mktemp("way-back"), []
    for name, head in ONE_WAY.items():
        old = write(root / name / "old", MANIFEST | STORING)
        at_once = fix(make(root / name / "at-once", STORING, head)).case
        split = fix(make(root / name / "split", STORING, head), "--two-step")
        assert split.changed, split.result
        first = split.case / "after"
        second = shutil.copytree(first, root / name / "second")
        subprocess.run(["git", "apply", "lgcompat-step-2.patch"], cwd=second, check=True)
        (second / "lgcompat-step-2.patch").unlink()
        assert contents(second) == contents(at_once / "after")
        versions = {"old": old, "first": first, "second": second}
        for route in ("second-old", "second-first", "first-old", "first-second"):
            saving, resuming = (versions[each] for each in route.split("-"))
            cases.append(pair(root / "pairs", f"{name}-{route}", saving, resuming))
    (root / "stores").mkdir()
    seen = observe(root / "stores", *cases)
    return root, {case: {thread["fate"] for thread in threads} for case, threads in seen.items()}


@pytest.mark.parametrize("name", ONE_WAY)
def test_the_old_code_fails_the_new_threads_unless_the_change_is_split(name, fates):
    _, by_case = fates
    assert not by_case[f"{name}-second-old"] <= HARMLESS
    for route in ("second-first", "first-old", "first-second"):
        assert by_case[f"{name}-{route}"] <= HARMLESS, route


@pytest.mark.parametrize("name", ONE_WAY)
def test_a_safe_change_warns_and_neither_of_its_two_steps_does(name, fates, tmp_path):
    old, first, second = (fates[0] / name / part for part in ("old", "split/after", "second"))
    store = fates[0] / "stores" / f"{name}-first-second.db"
    assert (warnings(old, second, store), warnings(old, first, store)) == ({name}, set())
    assert warnings(first, second, store) == set()


@pytest.mark.parametrize(
    "head",
    [
        with_step('print("screened")'),
        edited(
            STORING,
            ("    notes: list", "    notes: list\n    extra: Note"),
            ("Reason\n\n", "Note, Reason\n\n"),
        )
        | {"models.py": STORING["models.py"] + "\n\nclass Note(BaseModel):\n    line: str\n"},
    ],
    ids=["a node that never pauses", "a key with a new class"],
)
def test_an_ordinary_addition_is_quiet(head, fates, tmp_path):
    case, store = make(tmp_path, STORING, head), fates[0] / "stores/approve-first-old.db"
    assert warnings(case / "before", case / "after", store) == set()
    assert "one deploy is enough" in fix(case, "--two-step").result.out


def test_the_policy_can_make_it_block(fates, tmp_path):
    policy = {".github/lgcompat.yml": "rules: {one-way: error}"}
    case = make(tmp_path, STORING | policy, ONE_WAY["Reason"] | policy)
    assert lgcompat("check", case / "after", "--base", case / "before").code == 1


def test_fix_on_a_rollback_keeps_the_threads_that_the_newer_code_saved(fates, tmp_path):
    rollbacks = []
    for name in ("approve", "screen", "motive", "Reason"):
        newer = contents(fates[0] / name / "second")
        repo = Repo(tmp_path / "repos" / name)
        release = repo.commit(MANIFEST | STORING)
        repo.commit(newer)
        repo.switch("--create", "rollback", release)
        assert lgcompat("fix", "--no-merge", cwd=repo.path).code == 0
        older = {path: text for path, text in contents(repo.path).items() if ".git/" not in path}
        rollbacks.append(make(tmp_path / name, newer, older))
    seen = observe(tmp_path, *rollbacks)
    assert {thread["fate"] for threads in seen.values() for thread in threads} <= HARMLESS
    for case in rollbacks:
        store = f"sqlite:///{tmp_path / case.name}.db"
        check = lgcompat("check", case / "after", "--base", case / "before", "--deployment", store)
        assert check.code == 0, check.out


@pytest.mark.parametrize("name", ["second-question-id", "typed-overwrite"])
def test_an_upgrade_whose_downgrade_was_seen_to_harm_is_one_way(name, tmp_path):
    down = SCENARIOS[name]
    assert json.loads(OUTCOMES.read_text())[name][down.head]  # from real resumes
    older, newer = ({"requirements.txt": p} for p in (pins(down.base, down.head), pins(down.base)))
    checking.leave(url := f"sqlite:///{tmp_path}/threads.db", "chatting")
    report = checking.check(tmp_path, url, older, newer, ("chat", "orders", "journal")).json
    assert report["verdict"] == "clear"
    assert ("one-way", name) in {(found["rule"], found["subject"]) for found in report["findings"]}
    split = lgcompat("fix", tmp_path / "head", "--base", tmp_path / "base", "--two-step")
    assert (split.code, "no release of the library reads both" in split.out) == (1, True)
