"""The App's cache of readings never serves one that a file has since overtaken."""

import asyncio

from lgcompat.app.readings import Readings
from lgcompat.reader.request import Request
from lgcompat.reader.worker import read
from lgcompat.sources.memory import in_memory, overlaid
from tests.gate.conftest import REFUNDS, manifest

LISTING = """
from pathlib import Path
for page in (Path(__file__).parent / "docs").glob("*.md"):
    builder.add_node(page.stem, pay)
graph = builder.compile()
"""


def test_a_page_that_is_added_to_a_listed_folder_is_read():
    files = {"graph.py": REFUNDS + LISTING, "langgraph.json": manifest(refunds="./graph.py:graph")}
    before, readings = in_memory(files | {"docs/pack.md": ""}), Readings(read)
    asyncio.run(readings.read(before, Request()))
    after = asyncio.run(readings.read(overlaid(before, {"docs/ship.md": ""}), Request()))
    assert {"pack", "ship"} <= after.graphs["refunds"].shape.nodes.keys()
