"""Prose and pictures bear on a graph only where its code names them, or their folder."""

import pytest

from lgcompat.reader import worker
from tests.gate.conftest import REFUNDS, listed, manifest
from tests.support.cli import lgcompat
from tests.support.git import Repo, write

PRELUDE = """\
import glob, library, os
from pathlib import Path
from settings import FLOWS, MANUAL
HERE = Path(__file__).parent
ROOT = HERE.parent

def first_word(path):
    with open(path) as file:
        return file.read().split()[0]

"""
SETTINGS = 'FLOWS = "docs/flows"\nMANUAL = "tutorial"\n'


def files(first, home="agent", settings=SETTINGS):
    """The graph's first node is named by the expression `first`."""
    return {
        f"{home}/graph.py": f"{PRELUDE}FIRST = {first}\n" + REFUNDS.replace('"review"', "FIRST"),
        "settings.py": settings,
        "langgraph.json": manifest(refunds=f"./{home}/graph.py:graph"),
    }


def check(project, base, head):
    sides = write(project.path / "base", base), write(project.path / "head", base | head)
    given = "--deployment", project.url(), "--format", "json"
    return lgcompat("check", "--base", sides[0], "--head", sides[1], *given).json


@pytest.mark.parametrize(
    ("path", "first"),
    [
        ("docs/steps.md", 'first_word("docs/steps.md")'),
        ("docs/steps.md", '(ROOT / "docs" / "steps.md").read_text().split()[0]'),
        ("docs/the steps.md", 'first_word("docs/the steps.md")'),
        ("README.md", 'first_word(ROOT / "README.md")'),
        ("agent/STEPS", 'first_word(HERE / "STEPS")'),
        ("agent/steps", 'first_word(HERE / "steps")'),
        ("steps", 'Path("steps").read_text().split()[0]'),
        ("docs/a.md", 'library.load("docs")'),
        ("docs/a.md", 'library.load(ROOT / "docs")'),
        ("agent/flow.svg", 'first_word(HERE / "flow.svg")'),
        (".github/steps.txt", 'first_word(".github/steps.txt")'),
        ("docs/flows/a.md", "first_word(f\"docs/flows/{os.getenv('FLOW')}.md\")"),
        ("docs/flows/a.md", 'first_word(Path("docs", "flows", os.getenv("FLOW") + ".md"))'),
        ("docs/flows/a.md", 'first_word(Path(FLOWS, os.getenv("FLOW")))'),
        ("docs/flows/a.md", 'first_word(min(glob.glob("docs/flows/*.md")))'),
        ("docs/flows/a.md", 'first_word(min((ROOT / FLOWS).glob("*.md")))'),
        ("docs/flows/a.md", 'first_word(min(ROOT.glob("docs/*/*.md")))'),
        ("docs/a.flow.md", 'first_word(min(ROOT.rglob("*.flow.md")))'),
        ("docs/a.md", 'first_word(min(glob.glob(os.getcwd() + "/docs" + "/*")))'),
        ("tutorial/a.md", "first_word(min(Path(MANUAL).iterdir()))"),
        ("agent/A", "first_word(min(HERE.iterdir()))"),
        ("agent/A", 'first_word(min(glob.glob(os.path.join(HERE, "*"))))'),
    ],
)
def test_an_edit_to_a_file_that_names_a_node_is_compared(project, path, first):
    project.start("waiting")
    # The settings name folders, which must not be what gets the other cases compared.
    settings = SETTINGS if "FLOWS" in first or "MANUAL" in first else "FLOWS = MANUAL = None\n"
    base = files(first, settings=settings) | {path: "review\n"}
    assert listed(check(project, base, {path: "manager_review\n"})) == {"waiting": True}


@pytest.mark.parametrize("path", ["docs/flows/a.md", "flows/a.txt"])
@pytest.mark.parametrize(
    ("name", "text"), [("app.yaml", "flow: {}  # see README.md"), (".env", "FLOW={}")]
)
def test_a_file_that_only_the_settings_name_is_compared(project, name, text, path):
    project.start("waiting")
    base = files(f"first_word(library.settings({name!r}).flow)", settings="FLOWS = MANUAL = None\n")
    base |= {name: text.format(path), path: "review"}
    assert listed(check(project, base, {path: "manager_review"})) == {"waiting": True}
    assert check(project, base, {"README.md": "Hello", "flows/b.txt": ""})["verdict"] == "clear"


@pytest.mark.parametrize("others", [{}, {"report.py": "X = 2\n"}], ids=["alone", "with-code"])
@pytest.mark.parametrize("folder", ["(ROOT / FLOWS)", "Path(FLOWS)"])
def test_a_page_that_is_added_to_a_listed_folder_is_compared(project, folder, others):
    project.start("waiting")
    base = files(f'[page.stem for page in sorted({folder}.glob("*.md"))][0]')
    base |= {"docs/flows/review.md": "", "report.py": "X = 1\n"}
    report = check(project, base, {"docs/flows/approve.md": ""} | others)
    assert listed(report) == {"waiting": True}


def test_a_graph_that_lives_among_the_pages_that_it_lists_is_compared(project):
    project.start("waiting")
    base = files('first_word(min(glob.glob(f"{HERE}/*.md")))', "docs", "FLOWS = MANUAL = None\n")
    report = check(project, base | {"docs/a.md": "review"}, {"docs/a.md": "approve"})
    assert listed(report) == {"waiting": True}


def test_a_page_behind_a_link_is_compared(project):
    project.start("waiting")
    repo = Repo(project.path / "repo")
    repo.write(files('(HERE / "first.txt").read_text()') | {"docs/first.md": "review"})
    (repo.path / "agent/first.txt").symlink_to("../docs/first.md")
    repo.commit()
    repo.write({"docs/first.md": "approve"})
    report = lgcompat("check", repo.path, "--deployment", project.url(), "--format", "json").json
    assert listed(report) == {"waiting": True}


def test_a_page_that_both_branches_edit_is_merged_first(project):
    project.start("waiting")
    repo = Repo(project.path / "repo")
    page = "{}\n\nSome\nlines\nbetween.\n\n{}\n".format
    repo.commit(files('first_word("docs/steps.md")') | {"docs/steps.md": page("ask", "Old.")})
    repo.switch("--create", "topic")
    repo.commit({"docs/steps.md": page("ask", "New.")})
    repo.switch("main")
    repo.commit({"docs/steps.md": page("review", "Old.")})
    repo.switch("topic")
    seen, read = [], worker.read

    async def watched(revision, request):
        seen.extend(await revision.read(["docs/steps.md"]))
        return await read(revision, request)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker, "read", watched)
        lgcompat("check", repo.path, "--deployment", project.url())
    assert page("review", "New.").encode() in seen


@pytest.mark.parametrize(
    "first", ['first_word("docs/flows/a.md")', 'first_word(min(Path(FLOWS).glob("*.md")))']
)
def test_other_pages_do_not_touch_the_doubt(project, first):
    project.start("waiting")
    base = files(first, ".") | {"docs/flows/a.md": "review"}
    head = {"README.md": "Hello", "docs/guide.md": "Hello"}
    head["graph.py"] = base["./graph.py"] + "# A comment.\n"
    assert check(project, base, head)["verdict"] == "clear"


def test_a_search_for_other_kinds_of_file_finds_no_readme(project):
    project.start("waiting")
    base = files('first_word(min(glob.glob(os.path.join(HERE, "*.txt"))))')
    base |= {"agent/first.txt": "review"}
    assert check(project, base, {"agent/README.md": "Hello"})["verdict"] == "clear"


def test_a_listing_in_code_that_is_not_followed_counts(project):
    project.start("waiting")
    base = files("os.pick(lambda: min(os.listdir(MANUAL)))") | {"tutorial/review.md": ""}
    assert listed(check(project, base, {"tutorial/approve.md": ""})) == {"waiting": True}


ORDINARY = {
    "setup.py": 'from setuptools import setup\nsetup(long_description=open("README.md").read())\n',
    "tests/test_manual.py": 'PAGES = ["README.md", "docs"]\n',
    "agent/search.py": """\
'''See docs/guide.md, the README.md and https://example.com/docs/ for more.'''
app = FastAPI(docs_url="/docs", terms="https://example.com/docs")
PUBLIC = ["/health", "/docs"]
PROMPTS = (HERE / "prompts").glob("*.md"), ROOT / "docs" / "flows"

def search(state):
    return {"docs": state["docs"] + state.get("docs")}
""",
}


@pytest.mark.parametrize("path", ["README.md", "docs/guide.md", "docs/logo.png", "LICENSE"])
def test_an_ordinary_change_to_prose_reads_no_graph(project, monkeypatch, path):
    monkeypatch.delattr(worker, "read")
    assert project.check({path: "Hello"}, base=ORDINARY)["verdict"] == "clear"
