"""`make releases`, apart from installing releases, and the page that shows its table."""

import runpy
import shutil
from functools import partial

from lgcompat_rules.upgrades.boundaries import BOUNDARIES
from lgcompat_rules.upgrades.tested import TESTED
from tests.releases import page, update


def test_a_range_grows_up_to_the_first_step_that_harms(tmp_path):
    table, pins = (shutil.copy(path, tmp_path / path.name) for path in (update.TABLE, update.PINS))
    oldest, newest = TESTED["langgraph"]
    steps = []

    def attempt(package, old, new, _):
        steps.append((old, new))
        return ["asked: lost"] if new == "90.0.10" else []

    def published(package):
        return ["91.0.0", "90.0.10", "90.0.2", newest, oldest] if package == "langgraph" else []

    found = update.update(attempt, published, partial(update.extend, table=table, pins=pins))
    assert steps == [(newest, "90.0.2"), ("90.0.2", "90.0.10")]
    assert found == {"langgraph 90.0.2 to 90.0.10": ["asked: lost"]}
    assert runpy.run_path(table)["TESTED"] == {**TESTED, "langgraph": (oldest, "90.0.2")}
    assert set(pins.read_text().split()) - set(update.PINS.read_text().split()) == {
        "langgraph==90.0.2"
    }


def test_the_page_is_current():
    assert page.PAGE.read_text() == page.page(), "run `make docs`"
    assert all(f"| {boundary.name} |" in page.page() for boundary in BOUNDARIES)
