"""Random graphs, edits and pauses. `python -m benchmarks.accuracy` runs thousands."""

import shutil

import pytest

from tests.support.random_cases import write_case
from tests.support.scoring import observe, report_on, scores

SEEDS = range(20)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    directory = tmp_path_factory.mktemp("random")
    return [write_case(seed, directory) for seed in SEEDS]


async def test_verdicts_match_real_resumes(cases, tmp_path):
    fates, rows = observe(tmp_path, *cases), []
    for case in cases:
        report = await report_on(case, f"sqlite:///{tmp_path / case.name}.db")
        rows += [(case.name, *row) for row in scores(report, fates[case.name])]
    assert sum(kind == "caught" for _, kind, _, _ in rows) >= 10
    promised = [row for row in rows if row[1] in ("caught", "spared")]
    assert [(name, kind, thread["id"]) for name, kind, holds, thread in promised if not holds] == []


async def test_a_revision_never_differs_from_itself(cases):
    for case in cases:
        # With a comment on top, every line moves and no shortcut for equal files applies.
        source = shutil.copytree(case / "after", case / "again") / "graph.py"
        source.write_text(f"# Moved down.\n{source.read_text()}")
        report = await report_on(case, None, base="after", head="again")
        assert (report.verdict, report.findings, report.graphs) == ("clear", (), ("flow",))
