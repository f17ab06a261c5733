import os
import re
import shlex
import shutil
from contextlib import chdir
from datetime import UTC, datetime
from pathlib import Path

import pytest

from lgcompat.errors import Refusal
from lgcompat.sources.local import change, checkout
from lgcompat.sources.revision import changed_paths
from tests.sources.contents import contents
from tests.support.git import Repo, write


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "repo")
    repo.commit({"agent/graph.py": "old\n", "README.md": "old\n"})
    return repo


async def changed(path, base=None, head=None, **options):
    comparison = (await change(path, base, head, **options)).comparison
    return changed_paths(comparison.base, comparison.head)


async def test_the_working_tree_is_what_would_be_committed(repo):
    repo.commit({".gitignore": "*.log\n", "gone.py": "", "staged.py": "old"})
    repo.write({"staged.py": "staged"})
    repo.git("add", "staged.py")
    repo.write({"agent/graph.py": "new\n", "gone.py": None, "new é\n.py": "new", "run.log": ""})
    repo.write({"env/pyvenv.cfg": "", "env/lib/x.py": "", "web/node_modules/x.js": ""})
    os.utime(repo.path / "README.md", (1, 1))
    found = await change(repo.path / "agent", None, None)
    assert (found.project, found.root) == ("agent", repo.path)
    assert await contents(found.comparison.head) == {
        ".gitignore": "*.log\n",
        "README.md": "old\n",
        "agent/graph.py": "new\n",
        "new é\n.py": "new",
        "staged.py": "staged",
    }
    assert "README.md" not in await changed(repo.path)


async def test_a_checkout_with_crlf_or_without_some_directories_is_no_change(repo):
    repo.git("sparse-checkout", "set", "elsewhere")
    repo.write({"README.md": "old\r\n"})
    assert not (repo.path / "agent").exists()
    assert not await changed(repo.path)


async def test_a_tracked_directory_replaced_by_a_symlink_is_not_followed(repo, tmp_path):
    shutil.move(repo.path / "agent", tmp_path / "outside")
    (repo.path / "agent").symlink_to("../outside")
    assert await contents(checkout(repo.path).revision) == {
        "README.md": "old\n",
        "agent": "../outside",
    }


async def test_a_submodule_is_listed_without_content(repo):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    repo.git("commit", "--quiet", "--message", "Add a submodule")
    comparison = (await change(repo.path, None, None)).comparison
    assert (
        comparison.base.files["vendor"].kind == comparison.head.files["vendor"].kind == "submodule"
    )
    with pytest.raises(Refusal, match="is a submodule"):
        await comparison.head.read(["vendor"])


async def test_what_the_target_gained_since_branching_does_not_look_removed(repo):
    repo.git("branch", "feature")
    repo.commit({"later.py": "later"})
    repo.switch("feature")
    repo.commit({"agent/graph.py": "new\n"})
    assert await changed(repo.path) == {"agent/graph.py"}
    assert await changed(repo.path, "main", "feature") == {"agent/graph.py"}
    assert await changed(repo.path, merge=False) == {"agent/graph.py", "later.py"}


async def test_a_resolved_conflict_is_no_conflict_before_its_commit(repo):
    repo.git("branch", "feature")
    repo.commit({"agent/graph.py": "theirs\n"})
    repo.switch("feature")
    repo.commit({"agent/graph.py": "ours\n"})
    assert (await change(repo.path, None, None)).comparison.conflicts == {"agent/graph.py"}
    repo.git("merge", "--quiet", "--no-commit", "--strategy", "ours", "main")
    assert not (await change(repo.path, None, None)).comparison.conflicts


async def test_a_rollback_is_a_change(repo):
    repo.commit({"agent/graph.py": "new\n"})
    assert await changed(repo.path, "main", "main~1") == {"agent/graph.py"}


async def test_a_hook_in_a_linked_worktree_sees_the_same_change(repo, tmp_path, monkeypatch):
    repo.git("worktree", "add", "--quiet", "-b", "feature", tmp_path / "linked")
    linked = write(tmp_path / "linked", {"agent/graph.py": "new\n"})
    monkeypatch.setenv("GIT_DIR", str(repo.path / ".git/worktrees/linked"))
    assert await changed(linked / "agent") == {"agent/graph.py"}


async def test_the_default_branch_is_the_remotes(tmp_path):
    origin = Repo(tmp_path / "origin", branch="live")
    origin.commit({"graph.py": "old"})
    clone = origin.clone(tmp_path / "clone")
    clone.commit({"graph.py": "not pushed"})
    clone.git("branch", "main")
    comparison = (await change(clone.path, None, None)).comparison
    assert comparison.base.label.startswith("origin/live (")
    assert await contents(await comparison.revision_at("live")) == {"graph.py": "old"}


async def test_a_file_as_of_a_time_follows_the_target_branch_alone(tmp_path):
    def day(n):
        return datetime(2026, 1, n, tzinfo=UTC)

    repo = Repo(tmp_path)
    repo.commit({"g.py": "first"}, when=day(2))
    repo.switch("--create", "feature")
    repo.commit({"g.py": "second"}, when=day(4))
    repo.switch("main")
    repo.git("merge", "--quiet", "--no-ff", "--no-commit", "feature")
    repo.commit(when=day(6))
    as_of = (await change(tmp_path, None, None)).comparison.base_as_of
    assert await as_of(day(1)) is None
    assert await (await as_of(day(5))).read(["g.py"]) == [b"first"]
    assert await (await as_of(day(7))).read(["g.py"]) == [b"second"]


async def follow_advice(clone, attempt):
    with pytest.raises(Refusal) as refusal:
        await attempt()
    clone.git(*shlex.split(re.search("`git (fetch.*?)`", str(refusal.value))[1]))
    return await attempt()


@pytest.mark.parametrize("base", [None, "main"])
@pytest.mark.parametrize("flags", [[], ["--no-single-branch"]])
async def test_a_shallow_clone_gets_a_fetch_command_that_works(repo, tmp_path, base, flags):
    repo.switch("--create", "feature")
    repo.commit({"agent/graph.py": "new\n"})
    repo.switch("main")
    clone = repo.clone(tmp_path / "clone", "--depth=1", "--branch=feature", *flags)
    assert await follow_advice(clone, lambda: changed(clone.path, base)) == {"agent/graph.py"}


async def test_a_partial_clone_is_never_filled_in_behind_the_users_back(repo, tmp_path):
    repo.commit({"agent/graph.py": "new\n", "README.md": None})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = repo.clone(tmp_path / "clone", "--filter=blob:none")
    base = (await change(clone.path, "HEAD~1", None)).comparison.base
    assert await follow_advice(clone, lambda: base.read(["agent/graph.py"])) == [b"old\n"]


async def test_nothing_in_a_repositorys_configuration_runs(repo, tmp_path):
    repo.commit({".gitattributes": "*.py filter=a=b diff=x merge=x\n*.md filter=long\n"})
    trap = write(tmp_path, {"trap": f"#!/bin/sh\ntouch {tmp_path}/ran\n"}) / "trap"
    trap.chmod(0o755)
    repo.write({"agent/graph.py": "new\n", "README.md": "new\n"})
    repo.git("add", "--all")
    # Files as new as the index make git compare their content, through any filter.
    oldest = min((repo.path / name).stat().st_mtime for name in ("README.md", "agent/graph.py"))
    os.utime(repo.path / ".git/index", (oldest - 1, oldest - 1))
    programs = "filter.a=b.clean filter.long.process core.fsmonitor core.pager diff.x.textconv"
    for key in [*programs.split(), "diff.external", "merge.x.driver"]:
        repo.git("config", key, trap)
    repo.git("config", "filter.long.required", "true")
    assert await changed(repo.path) == {"agent/graph.py", "README.md"}
    assert not (tmp_path / "ran").exists()
    repo.git("-c", "core.fsmonitor=false", "diff-files", "agent")
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["nowhere", "--output=x", "main:README.md", "^main", "a\0b"])
async def test_a_wrong_revision_is_refused(repo, name):
    with pytest.raises(Refusal, match="has no revision"):
        await change(repo.path, name, None)


async def test_a_directory_is_its_own_root_even_inside_a_repository(repo):
    repo.write({"before/graph.py": "1", "after/graph.py": "2"})
    with chdir(repo.path):
        assert await changed(Path(), "before", "after") == {"graph.py"}
        assert await changed(Path("after"), "before") == {"graph.py"}
    with chdir(repo.path / "agent"):
        assert await changed(Path(), "../before", "../after") == {"graph.py"}


async def test_a_directory_may_copy_the_project_or_the_whole_repository(repo, tmp_path):
    write(tmp_path, {"whole/agent/graph.py": "1", "whole/README.md": "old\n", "part/graph.py": "1"})
    agent, whole, part = repo.path / "agent", str(tmp_path / "whole"), str(tmp_path / "part")
    for sides in (whole, None), (whole, "main"), ("main", whole):
        assert await changed(agent, *sides) == {"agent/graph.py"}
    for sides in (part, None), (part, "main"), ("main", part):
        assert await changed(agent, *sides) == {"graph.py"}
    assert (await change(Path("agent"), whole, whole)).project == "agent"


async def test_a_revision_wins_over_a_directory_of_its_name(repo):
    repo.write({"main/graph.py": ""})
    with chdir(repo.path):
        assert (await change(Path(), "main", None)).comparison.base.label.startswith("main (")
        assert set((await change(Path(), "./main", None)).comparison.base.files) == {"graph.py"}


async def test_an_ignored_project_is_read_as_a_directory_and_never_as_no_change(repo):
    repo.write({".gitignore": "scratch/\n", "scratch/graph.py": ""})
    assert set(checkout(repo.path / "scratch").revision.files) == {"graph.py"}
    with pytest.raises(Refusal, match="stop ignoring it"):
        await change(repo.path / "scratch", None, None)


async def test_without_git_only_directories_work(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert await changed(repo.path / "agent", str(write(tmp_path / "old", {"graph.py": ""})))
    with pytest.raises(Refusal, match="pass `--base DIR`"):
        await change(repo.path, None, None)
