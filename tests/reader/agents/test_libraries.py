import pytest

from lgcompat.reader.files import Files
from lgcompat.reader.libraries import locked
from lgcompat.sources.revision import File
from lgcompat_rules.model.pin import Pin

LOCK = """version = 1

[[package]]
name = "app"
version = "0.1.0"
dependencies = [{ name = "langchain" }]

[[package]]
name = "langchain"
version = "1.2.13"
"""


def langchain(files, directory=""):
    content = {p: c if isinstance(c, bytes) else c.encode() for p, c in files.items()}
    listing = {path: File(path) for path in content}
    return Pin(locked(Files(listing, lambda *_: content, {}), directory, {})["langchain"])


def project(requirement):
    return f'[project]\ndependencies = ["{requirement}"]\n'


@pytest.mark.parametrize(
    "files",
    [
        {"uv.lock": LOCK},
        {"poetry.lock": LOCK.replace("\n", "\r\n")},
        {"Pipfile.lock": '{"default": {"langchain": {"version": "==1.2.13"}}}'},
        {"requirements.txt": "langchain-core==0.1\nLangChain[openai] == 1.2.13  # why\n"},
        {"requirements.txt": "langchain==1.2.13 \\\n    --hash=sha256:00\n"},
        {"requirements.txt": "langchain==1.2.13\r\n".encode("utf-16")},
        {"requirements.txt": "langchain==1.2.13\n".encode("utf-8-sig")},
        {"requirements.txt": "-r a/b.txt", "a/b.txt": "-r ../requirements.txt\nlangchain==1.2.13"},
        {"pyproject.toml": project("langchain==1.2.13; python_version > '3'")},
        {"pyproject.toml": '[tool.poetry.dependencies]\nlangchain = {version = "1.2.13"}'},
        {"langgraph.json": '{"dependencies": [".", "langchain==1.2.13"]}'},
        {"uv.lock": LOCK, "pyproject.toml": "not [ toml"},
    ],
)
def test_a_locked_version_is_found(files):
    pin = langchain(files)
    assert (pin.text, pin.locked) == ("1.2.13", True)


def test_a_workspace_member_takes_the_lock_at_the_root():
    pin = langchain({"uv.lock": LOCK, "a/b/pyproject.toml": project("langchain>=1")}, "a/b")
    assert pin.text == "1.2.13"


def test_the_nearest_lock_wins():
    files = {"uv.lock": LOCK, "a/requirements.txt": "langchain==1.0.5"}
    assert langchain(files, "a").text == "1.0.5"


def test_a_lock_outside_the_declared_range_does_not_count():
    pin = langchain({"uv.lock": LOCK, "a/pyproject.toml": project("langchain>=1.3")}, "a")
    assert (pin.text, pin.locked) == (">=1.3", False)


def test_files_that_disagree_lock_nothing():
    pin = langchain({"uv.lock": LOCK, "requirements.txt": "langchain==1.0.5"})
    assert (pin.text, pin.locked, str(pin.version)) == ("1.2.13 or 1.0.5", False, "1.2.13")


@pytest.mark.parametrize(
    ("written", "text"),
    [("^1.2", ">=1.2,<2"), ("^0.3.1", ">=0.3.1,<0.4"), ("~1.2.3", ">=1.2.3,<1.3")],
)
def test_poetry_ranges(written, text):
    files = {"pyproject.toml": f'[tool.poetry.dependencies]\nlangchain = "{written}"'}
    assert langchain(files).text == text
