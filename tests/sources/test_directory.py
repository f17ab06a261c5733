import os

import pytest

from lgcompat.errors import Refusal
from lgcompat.sources import directory
from lgcompat.sources.directory import from_directory
from lgcompat.sources.memory import in_memory, overlaid, within
from lgcompat.sources.revision import MAX_FILE_BYTES, changed_paths
from tests.sources.contents import contents
from tests.support.git import Repo, write


def test_equal_content_has_gits_hash_in_every_source(tmp_path):
    files = {"graph.py": "x = 1\n", "pkg/é.py": ""}
    repo = Repo(tmp_path)
    repo.commit(files)
    assert from_directory(tmp_path).files == in_memory(files).files
    assert in_memory(files).files["graph.py"].blob == repo.git("rev-parse", "HEAD:graph.py")


def test_environments_and_caches_are_left_out(tmp_path):
    skipped = [
        "env311/pyvenv.cfg",
        "env311/lib/x.py",
        "conda/conda-meta/history",
        "web/node_modules/a/graph.py",
        "__pycache__/graph.pyc",
    ]
    kept = ["env/settings.py", "build/graph.py", ".github/lgcompat.yml"]
    write(tmp_path, dict.fromkeys(skipped + kept, ""))
    assert set(from_directory(tmp_path).files) == set(kept)


async def test_a_symlink_is_its_target_and_is_never_followed(tmp_path):
    write(tmp_path, {"outside/secret.py": "secret", "project/a.py": "a"})
    project = tmp_path / "project"
    links = {"file.py": "../outside/secret.py", "folder": "../outside", "loop": "loop"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe.py")
    revision = from_directory(project)
    assert await contents(revision) == {"a.py": "a", **links}
    assert {revision.files[name].kind for name in links} == {"symlink"}


async def test_a_directory_that_became_a_symlink_is_not_followed(tmp_path):
    write(tmp_path, {"outside/a.py": "secret", "project/pkg/a.py": "a"})
    revision = from_directory(tmp_path / "project")
    (tmp_path / "project/pkg").rename(tmp_path / "moved")
    (tmp_path / "project/pkg").symlink_to("../outside")
    with pytest.raises(Refusal, match="behind a symlink"):
        await revision.read(["pkg/a.py"])


@pytest.mark.parametrize("size", [MAX_FILE_BYTES + 1, 50_000_000_000])
async def test_a_large_file_is_listed_but_not_read(tmp_path, size):
    os.truncate(write(tmp_path, {"big.py": ""}) / "big.py", size)
    revision = from_directory(tmp_path)
    assert revision.files["big.py"].size == size
    with pytest.raises(Refusal, match=r"`big\.py` is past the limit of 10 MB"):
        await revision.read(["big.py"])


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(directory, "MAX_FILES", 2)
    with pytest.raises(Refusal, match="limit of 2 files"):
        from_directory(write(tmp_path, dict.fromkeys("abc", "")))


async def test_an_overlay_adds_replaces_and_deletes():
    before = in_memory({"p/a": "1", "p/b": "2", "c": "3"})
    after = overlaid(before, {"p/a": "one", "c": None, "p/d": b"4"})
    assert changed_paths(before, after) == {"p/a", "c", "p/d"}
    assert await contents(within(after, "p")) == {"a": "one", "b": "2", "d": "4"}
