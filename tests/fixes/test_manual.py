"""The examples of docs/changing-a-live-graph.md, judged by real resumes.

In a section, the first diff is the author's change and the second is the edit of `lgcompat fix`.
With only one, the change is safe as it stands. Each starts from the nearest Python block above.
"""

import re
from pathlib import Path

import pytest

from tests.fixes.cases import edited, fix, judge, make, undated

PAGE = Path(__file__).parents[2] / "docs/changing-a-live-graph.md"


def applied(files, diff):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(t[1:] for t in lines if t[0] != sign) for sign in "+-")
        files = edited(files, (old, new))
    return files


def examples():
    for section in PAGE.read_text().split("\n## "):
        for code in re.findall(r"(?s)```python\n(.*?)```", section):
            before = {"graph.py": code}
        if diffs := re.findall(r"(?s)```diff\n(.*?)```", section):
            after = applied(before, diffs[0])
            mended = applied(after, diffs[1]) if diffs[1:] else after
            yield section.partition("\n")[0].replace(" ", "-"), (before, after, mended)


EXAMPLES = dict(examples())


@pytest.fixture(scope="module")
def fixes(tmp_path_factory):
    root = tmp_path_factory.mktemp("manual")
    return {
        title: fix(make(root / title, before, after, answers=(0, 1)))
        for title, (before, after, _) in EXAMPLES.items()
    }


@pytest.fixture(scope="module")
def judged(fixes, tmp_path_factory):
    return judge(tmp_path_factory.mktemp("stores"), fixes.values())


@pytest.mark.parametrize("title", EXAMPLES)
def test_an_example_is_what_happens(title, fixes, judged):
    assert undated(fixes[title].text()) == undated(EXAMPLES[title][2]["graph.py"])
    assert {thread["fate"] for thread in judged.fates[title]} == {"safe"}
    judged.require_safe(fixes[title])
