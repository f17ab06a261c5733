"""Which paths can bear on a graph, judged by their names alone."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

MANIFESTS = ("langgraph.json", "aegra.json")
JAVASCRIPT = (".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx")
# Locked versions, and tables that a builder may load its nodes from.
DATA = (".json", ".yaml", ".yml", ".toml", ".lock", ".txt", ".in", ".ini", ".cfg", ".csv", ".xml")
_SETTINGS = (".conf", ".properties", ".vars", ".sh")

_VENDORED = re.compile(r"(^|/)(\.?venv|site-packages|node_modules|\.tox|\.git|__pycache__)/")
_TEST = re.compile(r"(^|/)((tests?|e2e|fixtures)/|(test_[^/]*|[^/]*_test|tests|conftest)\.py$)")
_EXAMPLE = re.compile(
    r"(^|/)(examples?|samples?|demos?|docs?|tutorials?|notebooks?|benchmarks?|\.\w[^/]*)/",
    re.IGNORECASE,
)


def matters(path: str) -> bool:
    """False only when no change to this file can change what the reader finds."""
    if path.startswith(".github/") and not path.endswith(".py"):
        return False
    name = path.rpartition("/")[2]
    if "env" in name.lower() or name.endswith(_SETTINGS):  # `.env-prod`: a saver's settings
        return True
    # A name with no suffix may be a link to a package, or a submodule.
    return name.endswith((".py", *JAVASCRIPT, *DATA)) or ("." not in name and name.islower())


def matches(path: str, globs: Iterable[str]) -> bool:
    """A glob that matches a directory covers all that is in it."""
    patterns = (glob.replace("\\", "/").removeprefix("./").strip("/") for glob in globs)
    return any(fnmatchcase(f"{root}{path}/", f"{p}/*") for p in patterns for root in ("", "/"))


def is_vendored(path: str) -> bool:
    return bool(_VENDORED.search(path))


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_aside(path: str) -> bool:
    """Tests, examples and installed packages: where a search for graphs does not look."""
    return is_test(path) or bool(_EXAMPLE.search(path)) or is_vendored(path)
