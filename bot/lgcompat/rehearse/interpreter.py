"""Finds the project's Python, and the files that it needs, without running it."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from lgcompat.errors import Refusal
from lgcompat_rules.model.finding import quoted

_FOLDERS = (".venv", "venv", "env")
_ACTIVATED = ("VIRTUAL_ENV", "CONDA_PREFIX")
# Not the whole prefix, which may be a home or a project's own directory.
_PARTS = ("bin", "lib", "lib64", "ssl", "share/zoneinfo", "pyvenv.cfg")


def find_python(given: str | None, project: Path) -> Path:
    """The one given, or else the environment beside the project, or else the activated one."""
    if given:
        path = Path(given).expanduser()
        found = shutil.which(path / "bin/python" if path.is_dir() else path)
        if not found:
            raise Refusal(
                f"{quoted(given)} is no Python interpreter: give one such as `.venv/bin/python`."
            )
        return Path(os.path.abspath(found))  # following the link would leave its environment
    for environment in _environments(project.resolve()):
        if any(environment.glob("lib/python*/site-packages/langgraph")):
            return environment / "bin/python"
    raise Refusal(
        "No environment with langgraph was found beside the project, and none is activated. "
        "Name the project's interpreter with `--python`."
    )


def _environments(project: Path) -> Iterator[Path]:
    for folder in (project, *project.parents):
        yield from (folder / name for name in _FOLDERS)
        if (folder / ".git").exists():
            break
    yield from (Path(os.environ[name]).absolute() for name in _ACTIVATED if os.environ.get(name))


def installation(python: Path) -> list[Path]:
    """What the sandbox must let it read: its environment, and the Python that this came from."""
    binary = python.resolve()
    prefixes = [python.parent.parent, binary.parent.parent]
    if (settings := python.parent.parent / "pyvenv.cfg").is_file():
        pairs = (line.partition("=") for line in settings.read_text().splitlines())
        prefixes += (Path(home.strip()).parent for key, _, home in pairs if key.strip() == "home")
    parts = (
        (prefix.resolve(), (prefix / part).resolve()) for prefix in prefixes for part in _PARTS
    )
    return [binary, *(part for prefix, part in parts if part.is_relative_to(prefix))]
