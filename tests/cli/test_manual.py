"""The commands, policies and links in the README, docs/ and `--help` are real."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import jsonschema
import pytest
import typer.main
import yaml
from markdown_it import MarkdownIt

from lgcompat.cli import app
from lgcompat.policy.model import Policy
from lgcompat.policy.parse import parse
from lgcompat.policy.schema import json_schema
from tests.cli.conftest import CASE
from tests.support.cli import lgcompat
from tests.support.git import Repo

ROOT = Path(__file__).parents[2]
PAGES = {
    page.relative_to(ROOT).as_posix(): MarkdownIt("commonmark")
    .enable("table")
    .parse(page.read_text())
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
GROUP = typer.main.get_command(app)
# These wait for a browser, for GitHub or for a drain, or need a plan, and have tests of their own.
ENDLESS = {"setup", "serve", "--watch", "--plan", "--install-completion"}


def blocks(*languages):
    fences = ((page, t) for page, tokens in PAGES.items() for t in tokens if t.type == "fence")
    return [(page, fence.content) for page, fence in fences if fence.info in languages]


def inline(page, type):
    return [child for token in PAGES[page] for child in token.children or () if child.type == type]


def shell_commands():
    scripts = [text for _, text in blocks("sh", "bash", "shell", "console")]
    scripts += (command.help for command in GROUP.commands.values())
    for script in scripts:
        for line in re.findall(r"(?m)^[ $]*lgcompat (.*)", script.replace("\\\n", " ")):
            words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
            if words[0] in GROUP.commands or words[0].startswith("-") or not line.endswith("."):
                yield words


def with_placeholder(words):
    """No example's address is ever contacted: each stands for the test's own store."""
    for flag, word in zip(["", *words], words, strict=False):
        yield "STORE" if flag == "--deployment" else re.sub("(?<=^--deployment=).*", "STORE", word)


COMMANDS = sorted({shlex.join(with_placeholder(words)) for words in shell_commands()})
POLICIES = [
    (page, text)
    for page, text in blocks("yaml", "yml")
    if isinstance(data := yaml.safe_load(text), dict) and data.keys() & Policy.model_fields.keys()
    if "id" not in data  # which only a migration's plan has
]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """A repository with every path and revision that the examples name."""
    root = tmp_path_factory.mktemp("manual")
    shutil.copytree(CASE / "before", root, dirs_exist_ok=True)
    (root / "services/agent").mkdir(parents=True)
    repo = Repo(root)
    factory = "def build_graph():\n    from graph import graph\n    return graph\n"
    manifest = json.dumps({"graphs": {"agent": "../../graph.py:graph"}})
    repo.commit({"app/flow.py": factory, "services/agent/langgraph.json": manifest})
    repo.git("tag", "v1.4")
    clone = repo.clone(tmp_path_factory.mktemp("checkouts") / "clone")
    for checkout in (clone.path, clone.path.with_name("live")):
        checkout.mkdir(exist_ok=True)
        (checkout / ".venv").symlink_to(sys.prefix)
    (clone.path / ".git/info/exclude").write_text(".venv\n")
    return clone


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_runs(command, example, store):
    words = [word.replace("STORE", store) for word in shlex.split(command)]
    if ENDLESS.isdisjoint(words):
        result = lgcompat(*words, cwd=example.path, env={"LGCOMPAT_DEPLOYMENT_PROD_URL": store})
        assert result.code == 0 or (result.code == 2 and "no thread" in result.err.lower()), result
    elif words[0] in GROUP.commands:
        assert GROUP.commands[words[0]].make_context(words[0], words[1:]).params is not None


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_options_in_prose_exist(page):
    for span in inline(page, "code_inline"):
        if match := re.fullmatch(r"lgcompat ([a-z]+)(.*)", span.content):
            known = {flag for option in GROUP.commands[match[1]].params for flag in option.opts}
            assert set(re.findall(r"--[a-z-]+", match[2])) <= known | {"--help"}, span.content


@pytest.mark.parametrize("text", [text for _, text in POLICIES], ids=[page for page, _ in POLICIES])
def test_a_policy_is_valid(text):
    assert parse(text.encode()).model_fields_set == yaml.safe_load(text).keys()


def test_the_policy_page_has_the_defaults_and_every_key():
    defaults = next(text for page, text in POLICIES if page == "docs/policy.md")
    assert parse(defaults.encode()) == Policy()
    schema = json_schema()
    jsonschema.validate(yaml.safe_load(defaults), schema)
    named = {w for span in inline("docs/policy.md", "code_inline") for w in span.content.split(".")}
    assert {
        key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())
    } <= named


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = [link.attrs["href"] for link in inline(page, "link_open")]
    targets += (image.attrs["src"] for image in inline(page, "image"))
    paths = {target.partition("#")[0] for target in targets if ":" not in target}
    assert not {path for path in paths if not ((ROOT / page).parent / path).exists()}
