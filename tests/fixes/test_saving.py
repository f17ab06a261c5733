"""`lgcompat fix` loses nothing, whatever happens while it writes."""

import resource
import signal
import subprocess
import sys

import pytest

from lgcompat.fixes.mending import Mender
from tests.fixes import styles
from tests.fixes.cases import MANIFEST, contents, edited, fix, make, undated
from tests.support.cli import lgcompat
from tests.support.git import Repo

RENAMED = edited(styles.PLAIN, ('"review"', '"approve"'))
UNCOMMITTED = {"graph.py": RENAMED["graph.py"] + "# a line that is in no commit yet\n" * 200}
TWO_GRAPHS = {"langgraph.json": '{"graphs": {"a": "./graph.py:graph", "b": "./other.py:graph"}}'}
# The reader starts first: under the limit, Python would cut its own bytecode files short.
WITH_A_SIZE_LIMIT = """
import resource, sys
from lgcompat.cli import main
from lgcompat.reader.processes import warm_up

warm_up()
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
main(sys.argv[1:])
"""
KILLED_AT_THE_SECOND_FILE = """
import os, sys
from lgcompat.cli import main

def watch(event, args):
    writes = event == "open" and "w" in str(args[1])
    target = args[0] if writes else args[1] if event == "os.rename" else ""
    if str(target).endswith("after/other.py"):
        os.kill(os.getpid(), 9)

sys.addaudithook(watch)
main(sys.argv[1:])
"""


def arguments(case):
    return ["fix", case / "after", "--base", case / "before"]


def test_a_limit_on_the_size_of_files_changes_nothing(tmp_path):
    case = make(tmp_path, styles.PLAIN, UNCOMMITTED)
    written = contents(case)
    command = [sys.executable, "-B", "-c", WITH_A_SIZE_LIMIT, *arguments(case)]
    run = subprocess.run(command, capture_output=True, text=True)
    assert contents(case) == written
    assert (run.returncode, "File too large" in run.stderr) == (2, True)


def test_a_full_disk_changes_nothing(tmp_path):
    # The file fills its last page, so the edit needs one more.
    padded = {"graph.py": UNCOMMITTED["graph.py"].ljust(resource.getpagesize() * 4 - 1, "#") + "\n"}
    case = make(tmp_path, styles.PLAIN, padded)
    (case / "disk").mkdir()
    own_mounts = ["unshare", "--mount", "--map-root-user", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m none disk"
    if subprocess.run(["env", *own_mounts, mount], cwd=case, capture_output=True).returncode:
        pytest.skip("this system does not let a test mount a small disk of its own")
    script = f"""{mount}; cp -r after disk/; cat /dev/zero > disk/filler
        "$0" -m lgcompat fix disk/after --base ./before; cp -r disk/after left"""
    run = subprocess.run([*own_mounts, script, sys.executable], cwd=case, capture_output=True)
    assert contents(case / "left") == contents(case / "after")
    assert b"could not be written: No space left on device" in run.stderr


@pytest.fixture
def killed(tmp_path):
    before, after = (
        TWO_GRAPHS | files | {"other.py": files["graph.py"]} for files in (styles.PLAIN, RENAMED)
    )
    case = make(tmp_path, before, after)
    run = subprocess.run([sys.executable, "-c", KILLED_AT_THE_SECOND_FILE, *arguments(case)])
    assert run.returncode == -signal.SIGKILL
    assert (case / "after/other.py").read_text() == RENAMED["graph.py"]
    return case


def test_the_next_run_finishes_an_edit_that_was_killed_between_two_files(killed):
    assert "was interrupted" in fix(killed, "--diff").result.err
    fixed = fix(killed)
    assert "Finished an interrupted edit" in fixed.result.out
    assert fixed.files.keys() == {"langgraph.json", "graph.py", "other.py"}
    assert fixed.text("other.py") == fixed.text("graph.py") != RENAMED["graph.py"]


def test_finishing_does_not_overwrite_what_was_typed_since(killed):
    (killed / "after/other.py").write_text(UNCOMMITTED["graph.py"])
    refused = fix(killed)
    assert (refused.result.code, refused.changed) == (2, False)
    (killed / "after/.other.py.lgcompat").unlink()
    fixed = fix(killed)
    assert (fixed.result.code, fixed.text("other.py").count("in no commit yet")) == (0, 200)


def test_a_save_in_an_editor_meanwhile_is_kept(tmp_path, monkeypatch):
    case, mend = make(tmp_path, styles.PLAIN, RENAMED), Mender.mend

    async def mend_while_someone_saves(*args):
        mending = await mend(*args)
        (case / "after/graph.py").write_text(UNCOMMITTED["graph.py"])
        return mending

    monkeypatch.setattr(Mender, "mend", mend_while_someone_saves)
    fixed = fix(case)
    assert fixed.text() == UNCOMMITTED["graph.py"]
    assert (fixed.result.code, "was saved while" in fixed.result.err) == (2, True)


def test_a_checkout_with_converted_line_endings_keeps_them_and_its_mode(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit(MANIFEST | styles.PLAIN)
    repo.switch("--create", "rename")
    repo.commit(RENAMED)
    repo.git("config", "core.autocrlf", "true")
    (file := repo.path / "graph.py").unlink()
    repo.git("checkout", "graph.py")
    file.chmod(0o750)
    assert lgcompat("fix", cwd=repo.path).code == 0
    expected = fix(make(tmp_path / "plain", styles.PLAIN, RENAMED)).text().replace("\n", "\r\n")
    assert undated(file.read_bytes().decode()) == undated(expected)
    assert file.stat().st_mode & 0o777 == 0o750
