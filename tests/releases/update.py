"""Tries each release that is newer than the table, which `make releases` runs.

Threads are left under its predecessor and resumed under it, and the other way round. If all end as
they would have, the table grows by that release. Otherwise it has found a new boundary.
"""

import gzip
import re
import subprocess
import sys
from pathlib import Path

from packaging.version import Version

from lgcompat_rules.upgrades import tested
from tests.releases.lab import Lab, harmed
from tests.releases.scenarios import ROWS, SCENARIOS
from tests.releases.threads import THREADS

TABLE = Path(tested.__file__)
PINS = Path(__file__).parents[2] / "requirements-dev.txt"
_STORES = {package: kind for kind, package in reversed(tested.SAVER_PACKAGES.items())}
_CORE = "langchain-core", "langgraph-checkpoint", "langgraph-prebuilt", "langgraph", "langchain"
# The thread without which a trial would say nothing of a package.
_WITNESSES = {
    "deepagents": "deep-agent",
    "langgraph-supervisor": "supervised",
    "langgraph-swarm": "in-swarm",
    "langchain": "to-be-approved",
    "langgraph-prebuilt": "to-be-approved",
}


def published(package):
    command = [sys.executable, "-m", "pip", "index", "versions", package]
    listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return re.search(r"Available versions: (.*)", listed)[1].split(", ")


def trial(lab, package, old, new, newest):
    """What the step harms, in words. `newest` is the table, which holds the other packages back."""
    both = package in ("langgraph", "langgraph-checkpoint")
    stores = ["sqlite", "postgres"] if both else [_STORES.get(package, "sqlite")]
    others = {*_CORE, *(tested.SAVER_PACKAGES[store] for store in stores)} - {package}
    ceilings = [f"{other}<={newest[other]}" for other in sorted(others)]

    def step_back():
        lab.install("--upgrade", *ceilings, f"{package}=={old}")

    def seeded():
        found = {f"{store} rows": (store, *lab.seed(store, THREADS)) for store in stores}
        for _, _, threads in found.values():
            assert _WITNESSES.get(package, "asked") in threads, f"no thread ran with {package}"
        return found

    def resumed(databases):
        return {name: lab.resume(*database) for name, database in databases.items()}

    step_back()
    older = seeded() | (_json_rows() if package == "langgraph-checkpoint" else {})
    expected = resumed(older)
    lab.install(f"{package}=={new}")
    newer = seeded()
    found = list(_differences("up", expected, resumed(older)))
    expected = resumed(newer)
    step_back()
    return [*found, *_differences("down", expected, resumed(newer))]


def _json_rows():
    dump = gzip.decompress((ROWS / "json-objects.gz").read_bytes()).decode()
    return {"JSON rows": ("sqlite", dump, dict.fromkeys(SCENARIOS["json-objects"].threads.split()))}


def _differences(direction, expected, found):
    for rows, before in expected.items():
        for id in harmed(before, found[rows]):
            was, became = before[id]["seen"], found[rows][id]["seen"]
            yield f"{direction}, {rows}, {id}: {was} became {became}"


def extend(package, version, table=TABLE, pins=PINS):
    """The tests' own pin follows, so that they compare the reader's tables with that release."""
    row = rf'(?m)^(    "{package}": \("[^"]+", )"[^"]+"'
    table.write_text(re.sub(row, rf'\1"{version}"', table.read_text()))
    pins.write_text(re.sub(rf"(?m)^{package}==.*", f"{package}=={version}", pins.read_text()))


def update(attempt, published=published, extend=extend):
    """Gives the steps that harm threads. A package's range ends before the first of them."""
    newest = {package: version for package, (_, version) in tested.TESTED.items()}
    boundaries = {}
    for package in dict.fromkeys((*_CORE, *newest)):
        later = (v for v in published(package) if Version(v) > Version(newest[package]))
        for version in sorted(later, key=Version):
            step = f"{package} {newest[package]} to {version}"
            if harms := attempt(package, newest[package], version, newest):
                boundaries[step] = harms
                break
            print(f"{step} harms no thread.", flush=True)
            newest[package] = version
            extend(package, version)
    return boundaries


def main():
    with Lab() as lab:
        boundaries = update(lambda *step: trial(lab, *step))
    for step, harms in boundaries.items():
        print(f"New boundary: {step}", *harms, sep="\n  ")
    if boundaries:
        sys.exit("Add each to rules/lgcompat_rules/upgrades/boundaries.py, with its scenario.")


if __name__ == "__main__":
    main()
