"""One token changes at a time. `python -m benchmarks.accuracy --mutants` tries hundreds."""

from tests.support.mutants import harmed, write_mutants
from tests.support.scoring import observe, report_on

EXAMPLES = ["travel-history-with-destinations", "trigger-loses-defer"]


async def test_no_harmful_mutant_is_clear(tmp_path):
    cases = write_mutants(EXAMPLES, count=68, seed=0, into=tmp_path)
    fates, verdicts = observe(tmp_path, *cases), []
    for case in cases:
        report = await report_on(case, f"sqlite:///{tmp_path / case.name}.db")
        verdicts += [(case.name, t["id"], caught) for t, caught in harmed(report, fates[case.name])]
    assert len(verdicts) >= 3
    assert [(name, thread) for name, thread, caught in verdicts if not caught] == []
