"""Each thread of each case is resumed for real, and lgcompat must have said what happens."""

import pytest
import yaml

from tests.support.scoring import CASES, observe, report_on, scores

NAMES = sorted(found.parent.name for found in CASES.glob("*/case.yaml"))
FLOORS = {"quiet": 0.88, "named": 0.92}
# Safe threads that block all the same, because the source cannot show that they are safe.
UNPROVEN = {
    "hiring-design-track-and-round-factory": ["culture-round"],
    "localize-typed-rows-at-publish": ["legal-checks-open", "ready-to-publish"],
    "travel-tasks-module-and-retries": ["booked-plans-another"],
    # The turn that these cases take happens to pass by the code that would crash.
    "tutor-cefr-levels": ["chatted-wants-quiz"],
    "tutor-mastery-counts": ["studied-wants-progress"],
}


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    out = tmp_path_factory.mktemp("observed")
    return out, observe(out, CASES)


@pytest.fixture(scope="module")
def scored():
    return {}


async def score(name, observed, scored):
    out, fates = observed
    if name not in scored:
        spec = yaml.safe_load((CASES / name / "case.yaml").read_text())
        report = await report_on(CASES / name, f"sqlite:///{out / name}.db")
        scored[name] = list(scores(report, fates[name], spec.get("undecidable", False)))
    return scored[name]


@pytest.mark.parametrize("name", NAMES)
async def test_harmed_threads_are_caught_and_safe_ones_spared(name, observed, scored):
    threads = observed[1][name]
    assert [thread["fate"] for thread in threads] == [thread["expect"] for thread in threads]
    missed = [
        (kind, thread["id"])
        for kind, holds, thread in await score(name, observed, scored)
        if not holds and kind not in FLOORS
    ]
    assert missed == [("spared", id) for id in UNPROVEN.get(name, ())]


@pytest.mark.parametrize("kind", FLOORS)
async def test_few_threads_are_listed_needlessly_or_with_another_effect(kind, observed, scored):
    rows = [row for name in NAMES for row in await score(name, observed, scored)]
    held = [holds for found, holds, _ in rows if found == kind]
    assert sum(held) / len(held) >= FLOORS[kind]
