import random
import subprocess
from dataclasses import replace

import pytest

from lgcompat.sources import lines
from lgcompat.sources.lines import merged_text
from lgcompat.sources.memory import in_memory
from lgcompat.sources.merge import merged
from tests.sources.contents import contents
from tests.support.git import write

OLD = "a\nb\nc\nd\ne\n"


async def merge(ancestor, tip, head):
    return await merged(in_memory(ancestor), in_memory(tip), in_memory(head))


async def test_each_path_comes_from_the_side_that_changed_it():
    ancestor = {"tip.py": "0", "head.py": "0", "tip_drops.py": "0", "head_drops.py": "0"}
    tip = {"tip.py": "1", "head.py": "0", "head_drops.py": "0", "tip_adds.py": "1"}
    head = {"tip.py": "0", "head.py": "2", "tip_drops.py": "0", "head_adds.py": "2"}
    comparison = await merge(ancestor, tip, head)
    expected = {"tip.py": "1", "head.py": "2", "tip_adds.py": "1", "head_adds.py": "2"}
    assert await contents(comparison.head) == expected
    assert await contents(comparison.base) == tip
    assert not comparison.conflicts


@pytest.mark.parametrize("path", ["graph.py", "langgraph.json", ".github/lgcompat.yml"])
async def test_edits_to_one_file_merge_and_keep_the_authors_lines(path):
    comparison = await merge({path: OLD}, {path: f"x\ny\n{OLD}"}, {path: OLD.replace("d", "D")})
    assert await contents(comparison.head) == {path: "x\ny\na\nb\nc\nD\ne\n"}
    assert comparison.author_lines[path] == (1, 1, 1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("ancestor", "tip", "head"),
    [
        ({"g.py": OLD}, {"g.py": OLD.replace("c", "1")}, {"g.py": OLD.replace("c", "2")}),
        ({"g.py": OLD}, {"g.py": OLD.replace("b", "1")}, {"g.py": OLD.replace("c", "2")}),
        ({"g.py": OLD}, {}, {"g.py": "edited"}),
        ({"g.py": OLD}, {"g.py": "edited"}, {}),
        ({}, {"g.py": "1"}, {"g.py": "2"}),
    ],
    ids=["same line", "adjacent lines", "tip deletes", "head deletes", "both add"],
)
async def test_a_conflict_is_named_and_leaves_the_authors_version(ancestor, tip, head):
    comparison = await merge(ancestor, tip, head)
    assert comparison.conflicts == {"g.py"}
    assert await contents(comparison.head) == head


async def test_files_that_cannot_matter_are_not_even_read():
    async def read(paths):
        assert paths == ["same.py"]  # searched for the picture's name
        return [b"1"]

    sides = [replace(in_memory({"logo.png": n, "same.py": min(n, "1")}), read=read) for n in "012"]
    assert not (await merged(*sides)).conflicts


@pytest.mark.parametrize("mover", ["tip", "head"])
@pytest.mark.parametrize(("path", "text"), [("flow.py", OLD), ("src/g.py", f"new\n{OLD}")])
async def test_an_edit_follows_a_moved_file(mover, path, text):
    sides = [{path: text}, {"g.py": OLD.replace("d", "D")}]
    comparison = await merge({"g.py": OLD}, *(sides if mover == "tip" else reversed(sides)))
    assert await contents(comparison.head) == {path: text.replace("d", "D")}
    assert not comparison.conflicts


def test_line_endings_do_not_conflict():
    assert merged_text(b"a\nb\nc\n", b"A\nb\nc\n", b"a\r\nb\r\nC").content == b"A\nb\nC\n"


def test_a_merge_that_takes_too_long_is_a_conflict(monkeypatch):
    monkeypatch.setattr(lines, "MAX_SECONDS", -1)
    assert merged_text(b"a\nb\nc\n", b"A\nb\nc\n", b"a\nb\nC\n") is None


def test_agrees_with_git_on_random_edits(tmp_path):
    rng, old, clean = random.Random(0), [f"line {n}\n" for n in range(25)], 0

    def edited(side):
        new = list(old)
        for n in range(rng.randint(1, 3)):
            at = rng.randrange(len(new) + 1)
            new[at : at + rng.randrange(3)] = [f"{side} {n} {k}\n" for k in range(rng.randrange(3))]
        return "".join(new).encode()

    for _ in range(100):
        files = {"head": edited("head"), "old": "".join(old).encode(), "tip": edited("tip")}
        command = ["git", "merge-file", "--stdout", *files]
        git = subprocess.run(command, cwd=write(tmp_path, files), capture_output=True)
        ours = merged_text(files["old"], files["tip"], files["head"])
        assert (ours and ours.content) == (None if git.returncode else git.stdout)
        if ours:
            clean += 1
            authors = files["head"].splitlines()
            for line, number in zip(ours.content.splitlines(), ours.author_lines, strict=True):
                assert line.startswith(b"tip") or authors[number - 1] == line
    assert 20 < clean < 90
