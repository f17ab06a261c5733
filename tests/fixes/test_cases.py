"""`lgcompat fix` on every case that harms a thread: it mends the case or changes nothing."""

import re

import pytest
import yaml

from tests.fixes.cases import HARMLESS, copy, fix, judge
from tests.support.scoring import CASES

MENDED = """
    agent-argument-renamed-with-default agent-optional-argument-renamed
    agent-middleware-class-renamed breakpoint-after-successor-renamed
    breakpoint-before-node-renamed breakpoint-key-removed breakpoint-passed-node-renamed
    command-goto-target-renamed deferred-node-renamed entrypoint-renamed graph-id-removed
    join-sources-reordered key-removed-held key-renamed-read-downstream node-implicit-name-changed
    node-kept-without-outgoing-edge node-names-moved-to-mixin-enum node-removed-at-interrupt
    node-renamed-after-error node-renamed-at-interrupt parallel-finished-branch-renamed
    private-input-key-renamed send-payload-key-renamed send-target-renamed stored-classes-moved
    stored-classes-renamed subgraph-in-function-inner-renamed subgraph-inner-node-renamed
    subgraph-parent-node-renamed subgraph-private-key-renamed subgraph-two-deep-node-renamed
    task-renamed
"""
HARMFUL = [
    file.parent
    for file in sorted(CASES.glob("*/case.yaml"))
    if {thread["expect"] for thread in yaml.safe_load(file.read_text())["threads"]} - HARMLESS
]


@pytest.fixture(scope="module")
def fixes(tmp_path_factory):
    root = tmp_path_factory.mktemp("cases")
    return {case.name: fix(copy(case, root)) for case in HARMFUL}


@pytest.fixture(scope="module")
def judged(fixes, tmp_path_factory):
    return judge(tmp_path_factory.mktemp("stores"), [f for f in fixes.values() if f.changed])


def words(files):
    code = re.sub(rb"#.*", b"", b"\n".join(files.values()))
    return set(re.findall(rb"\w+", code))


@pytest.mark.parametrize("name", [case.name for case in HARMFUL])
def test_a_case_is_mended_or_left_alone(name, fixes, judged):
    fixed = fixes[name]
    if fixed.changed:
        assert fixed.result.code == 0
        assert words(fixed.written) <= words(fixed.files)
        judged.require_safe(fixed)
    else:
        assert name not in MENDED.split(), fixed.result.out
        assert re.search("Nothing was changed|Nothing to fix", fixed.result.out), fixed.result
