"""Threads outlive the LangGraph release that wrote them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.deployments.checking import blocking, check
from tests.deployments.old_formats.write import write
from tests.support.postgres import execute

DUMPS = Path(__file__).parent / "old_formats"


@pytest.fixture(scope="module")
def databases(postgres, tmp_path_factory):
    found, folder = {}, tmp_path_factory.mktemp("formats")
    for release in "0.2", "0.3", "0.4", "installed":
        file, url = folder / f"{release}.db", postgres.database()
        if release == "installed":
            write(str(file))
            write(url)
        else:
            with closing(sqlite3.connect(file)) as connection:
                connection.executescript((DUMPS / f"{release}.sqlite.sql").read_text())
            execute(url, (DUMPS / f"{release}.postgres.sql").read_text())
        name = release.replace(".", "-")
        found |= {f"sqlite-{name}": f"sqlite:///{file}", f"postgres-{name}": url}
    return found


def renamed(*nodes):
    return {f'"{node}"': f'"{node}_2"' for node in nodes}


CHANGES = {
    "nodes renamed": (
        renamed("review", "inspect", "sign", "ship"),
        {
            ("node-removed:returns/review", "answered-once", "skipped"),
            ("node-removed:returns/inspect", "sent", "lost"),
            ("node-removed:returns/legal/sign", "in-subgraph", "skipped"),
            ("node-removed:returns/ship", "at-breakpoint", "skipped"),
        },
    ),
    "key, join and questions changed": (
        {
            "    coupon: str\n": "",
            '["stock", "escalate"]': '["escalate", "stock"]',
            '"How much?"), interrupt("Sure?"': '"Sure?"), interrupt("How much?"',
        },
        {
            ("key-removed:returns/coupon", "answered-once", "lost"),
            ("join-changed:returns/decide", "half-joined", "skipped"),
            ("interrupt-moved:returns/review", "answered-once", "misdelivered"),
        },
    ),
    "a node that no thread waits at renamed": (renamed("close"), set()),
}


@pytest.mark.parametrize(("edits", "harmed"), CHANGES.values(), ids=CHANGES)
def test_every_release_gives_the_same_verdicts(databases, tmp_path, edits, harmed):
    report = check(tmp_path, databases, edits).json
    assert report["verdict"] == ("blocked" if harmed else "clear")
    found = {name: blocking(report, name) for name in databases}
    assert found == {name: {(*hit, True) for hit in harmed} for name in databases}
