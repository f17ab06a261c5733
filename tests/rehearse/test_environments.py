"""Environments that are built from each side's lock file."""

import subprocess
import sys
import zipfile

import pytest

from lgcompat.rehearse.environments import requirements
from tests.support.cli import lgcompat

PYPROJECT = '[project]\nname = "agent"\ndependencies = ["acme>=2", "tools", "devserver"]\n'
UV_LOCK = """
[[package]]
name = "acme"
version = "{}"
source = {{ registry = "https://packages.example/simple" }}

[[package]]
name = "tools"
version = "0.1"
source = {{ editable = "tools" }}
"""


def wheel(folder, version):
    info = f"acme-{version}.dist-info"
    with zipfile.ZipFile(folder / f"acme-{version}-py3-none-any.whl", "w") as files:
        files.writestr("acme.py", f"print({version!r})")
        files.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: acme\nVersion: {version}")
        files.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr(f"{info}/RECORD", "")


def test_each_side_gets_its_locked_version_and_no_build_script_runs(tmp_path):
    for side, version in ("base", "1.0"), ("head", "2.0"):
        (tmp_path / side / "tools").mkdir(parents=True)
        (tmp_path / side / "pyproject.toml").write_text(PYPROJECT)
        (tmp_path / side / "uv.lock").write_text(UV_LOCK.format(version))
        (tmp_path / side / "tools/setup.py").write_text(f"open('{tmp_path}/built', 'w')")
        wheel(tmp_path, version)
    wheel(tmp_path, "3.0")
    sides = "--base", tmp_path / "base", "--head", tmp_path / "head", "--python", sys.executable
    only_ours = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path}
    result = lgcompat("environments", "--into", tmp_path / "envs", *sides, env=only_ours)
    assert result.code == 0 and result.out.count("'devserver'") == 2, result.err
    pythons = (tmp_path / "envs" / side / "bin/python" for side in ("base", "head"))
    said = [subprocess.check_output([python, "-m", "acme"], text=True) for python in pythons]
    assert said == ["1.0\n", "2.0\n"]
    assert not (tmp_path / "built").exists()


@pytest.mark.parametrize(
    "line",
    [
        "-e .",
        "./vendor/acme",
        "acme.tar.gz",
        "--index-url https://packages.example/simple",
        "--no-binary :all:",
        "acme @ git+https://code.example/acme",
    ],
)
def test_only_names_and_versions_are_taken_from_requirements(line):
    text = f"langgraph==1.0.3 \\\r\n    --hash=sha256:00  # pinned\r\n{line}\r\n"
    assert requirements({"requirements.txt": text}) == (["langgraph==1.0.3"], [])
