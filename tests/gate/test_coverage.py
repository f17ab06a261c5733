"""A graph that was not checked never passes, and each report says which those are."""

import pytest

from tests.gate.conftest import REFUNDS, RENAMED, listed, manifest
from tests.support.cli import lgcompat
from tests.support.git import Repo

POLICY = ".github/lgcompat.yml"
OTHER = REFUNDS.replace('"review"', '"assess"').replace('"pay"', '"settle"')
TIDIED = REFUNDS.replace('"paid"', '"Paid"')
SERVICE = """\
from fastapi import FastAPI
from {} import graph

async def lifespan(app):
    graph.checkpointer = app.state.saver
    yield

app = FastAPI(lifespan=lifespan)
"""
ONLY_IN_POLICY = "graphs: {refunds: {entry: 'examples/flow.py:graph'}}"


def another(directory):
    return {
        f"{directory}other.py": OTHER,
        f"{directory}langgraph.json": manifest(other="./other.py:graph"),
    }


# Where the graph is, the other files of base, and what else the change does.
SET_UPS = {
    "unlisted": ("app/flow.py", another("") | {"app/main.py": SERVICE.format("app.flow")}, {}),
    "manifest-of-an-example": ("app/flow.py", another("examples/basic/"), {}),
    "manifest-of-a-sibling": ("services/refunds/flow.py", another("services/claims/"), {}),
    "imported-docs": ("app/docs/flow.py", {"app/main.py": "from app.docs.flow import graph"}, {}),
    "imported-docs-beside-a-manifest": (
        "app/docs/flow.py",
        another("") | {"app/main.py": "from app.docs.flow import graph"},
        {},
    ),
    "policy-repaired": (
        "examples/flow.py",
        another("") | {POLICY: f"{ONLY_IN_POLICY}\nmod: block"},
        {POLICY: ONLY_IN_POLICY},
    ),
    "policy-repaired-by-emptying-it": (
        "examples/flow.py",
        another("") | {POLICY: ONLY_IN_POLICY[:-1]},
        {POLICY: ""},
    ),
    "first-listed-by-this-change": (
        "examples/flow.py",
        another(""),
        {"langgraph.json": manifest(other="./other.py:graph", new="./examples/flow.py:graph")},
    ),
    "taken-into-the-manifest": (
        "app/flow.py",
        another(""),
        {"langgraph.json": manifest(other="./other.py:graph", new="./app/flow.py:graph")},
    ),
}


def check(project, base, head, *args):
    files = {"graph.py": "", "langgraph.json": "", POLICY: ""}
    repo = Repo(project.path / "repo")
    repo.commit(files)
    repo.commit(dict.fromkeys(files.keys() - base.keys()) | base)
    repo.write(head)
    return lgcompat("check", "--deployment", project.url(), *args, cwd=repo.path)


@pytest.mark.parametrize("set_up", SET_UPS)
@pytest.mark.parametrize(("source", "code"), [(RENAMED, 1), (TIDIED, 0)], ids=["break", "twin"])
def test_a_graph_is_checked_wherever_it_is(project, set_up, source, code):
    project.start("waiting")
    path, base, head = SET_UPS[set_up]
    result = check(project, base | {path: REFUNDS}, head | {path: source}, "--format", "json")
    hits = [(found["rule"], len(found["threads"])) for found in result.json["findings"]]
    assert (result.code, hits) == (code, [("node-removed", 1)] if code else [])


def test_one_of_two_like_graphs_is_checked_when_it_goes_its_own_way(project):
    project.start("waiting")
    top, _, building = REFUNDS.replace('"review"', "first").partition("builder = ")
    lines = f"builder = {building}".replace("graph = ", "return ").splitlines()
    factory = top + "\n    ".join(["def build(first):", *lines])
    base = {
        "graph.py": f'{factory}\ngraph = build("review")',
        "api.py": 'from graph import build\nserved = build("review")',
    }
    head = {"api.py": base["api.py"].replace("review", "approve")}
    assert listed(project.check(head, base=base)) == {"waiting": True}


@pytest.fixture
def superproject(project):
    """On a branch, with the project in the submodule `service`."""
    project.start("waiting")
    origin, repo = Repo(project.path / "origin"), Repo(project.path / "super")
    origin.commit({"graph.py": REFUNDS, "langgraph.json": manifest(refunds="./graph.py:graph")})
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", origin.path, "service")
    repo.commit()
    repo.switch("--create", "topic")
    return repo


@pytest.mark.parametrize(("source", "code"), [(RENAMED, 1), (TIDIED, 0)], ids=["break", "twin"])
def test_a_project_in_a_submodule_is_checked_when_that_moves(project, superproject, source, code):
    def exit_code(*args):
        given = "--deployment", project.url(), "--base", "main"
        return lgcompat("check", *given, *args, cwd=superproject.path).code

    Repo(superproject.path / "service").commit({"graph.py": source})
    assert exit_code() == code
    superproject.commit()
    assert exit_code("--head", "HEAD") == exit_code("service") == code
    superproject.git("submodule", "--quiet", "deinit", "service")
    assert exit_code() == exit_code("service") == 3


def test_a_submodule_that_lacks_the_new_commit_removes_no_graph(project, superproject):
    superproject.git("update-index", "--cacheinfo", f"160000,{'1' * 40},service")
    superproject.git("commit", "--quiet", "--message", "Move the submodule")
    report = lgcompat("check", "--head", "HEAD", "--format", "json", cwd=superproject.path).json
    assert [finding["id"] for finding in report["findings"]] == ["unresolved:service/source"]


MIXED = {
    "langgraph.json": manifest(refunds="./graph.py:graph", toy="./toy.py:graph", web="./a.ts:g"),
    "toy.py": OTHER,
    "a.ts": "",
    "examples/basic.py": OTHER,
}
IGNORING = "graphs: {toy: {ignore: true}}\nsearch: {ignore_paths: scripts}"


def test_json_names_every_graph_that_is_covered_or_left_out(project):
    report = project.check({"graph.py": TIDIED, "fresh.py": OTHER}, base=MIXED, policy=IGNORING)
    reasons = {each["graph"]: each["reason"] for each in report["left_out"]}
    assert (report["verdict"], report["graphs"]) == ("clear", ["refunds"])
    words = {"web": "JavaScript", "fresh.graph": "new", "toy": "ignores", "scripts": "policy"}
    words["examples/basic.py"] = "examples"
    assert reasons.keys() == words.keys()
    assert all(word in reasons[name] for name, word in words.items())


@pytest.mark.parametrize("format", ["text", "markdown", "github", "sarif"])
def test_each_format_says_what_it_covered(project, format):
    out = project.run(TIDIED, "--format", format, base=MIXED, policy=IGNORING).out
    said = " ".join(out.replace("\\", "").split())
    assert "Covered the graph `refunds`." in said
    assert "Left out `toy`: the policy ignores it." in said


@pytest.mark.parametrize(
    ("head", "args", "sentence"),
    [
        ({"README.md": "Hi"}, (), "Left out all graphs: no file that can bear on a graph has"),
        (TIDIED, ("--graph", "graph.py:graph"), "Left out any others: `--graph` names"),
    ],
)
def test_a_report_says_when_it_did_not_search(project, head, args, sentence):
    assert sentence in project.run(head, *args).out


@pytest.mark.parametrize("table", ["steps.tsv", "security.md", "steps.bpmn"])
@pytest.mark.parametrize(
    "opened", ["Path(__file__).with_name('{0}.{1}')", "Path('{0}.{1}')", "Path(f'{{input()}}.{1}')"]
)
def test_a_graph_that_a_file_of_any_kind_defines_is_checked(project, table, opened):
    project.start("waiting")
    path = opened.format(*table.split("."))
    first = f"from pathlib import Path\nFIRST = {path}.read_text().split()[0]\n"
    base = {"graph.py": first + REFUNDS.replace('"review"', "FIRST"), table: "review\n"}
    base["langgraph.json"] = manifest(agent="./graph.py:graph")
    assert check(project, base, {table: "manager_review\n"}).code in (1, 3)


WORKFLOW = """\
from langgraph.func import entrypoint, task
from langgraph.types import interrupt

@task
def reserve(order):
    print("reserved", order)

@entrypoint()
def graph(request):
    interrupt("Reserve?")
    reserve(request["order"]).result()
"""


@pytest.mark.parametrize("answers", [(), ("yes",)], ids=["waiting", "finished"])
def test_an_entrypoints_threads_count_as_the_projects_own(project, answers):
    project.source = WORKFLOW
    project.start("only", *answers)
    report = project.check(WORKFLOW.replace("reserve(", "hold("))
    assert (report["verdict"], report["unknowns"]) == ("clear", [])
