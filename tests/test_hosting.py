"""What a host that builds from the Procfile looks for in the repository."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def lines(name):
    found = (line.strip() for line in (ROOT / name).read_text().splitlines())
    return [line for line in found if line and not line.startswith("#")]


def test_herokus_buildpack_finds_one_package_file_and_it_installs_lgcompat():
    """It refuses none, and more than one. Git ignores uv.lock."""
    known = "requirements.txt", "Pipfile", "Pipfile.lock", "poetry.lock"
    assert [name for name in known if (ROOT / name).exists()] == ["requirements.txt"]
    assert lines("requirements.txt") == ["--constraint requirements-dev.txt", ".[mongodb]"]


def test_the_pins_can_serve_as_constraints_for_every_dependency():
    pins = {
        canonicalize_name(pin.name): pin for pin in map(Requirement, lines("requirements-dev.txt"))
    }
    assert [pin for pin in pins.values() if pin.extras or pin.url] == []
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["dependencies"]):
        (exact,) = pins[canonicalize_name(needed.name)].specifier
        assert exact.version in needed.specifier
