"""Which paths can bear on a graph, judged by their names alone."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

MANIFESTS = ("langgraph.json", "aegra.json")
JAVASCRIPT = (".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx")
LISTINGS = frozenset({"listdir", "scandir", "walk", "glob", "iglob", "rglob", "iterdir"})
_GAP = re.compile(r"[*?]|\[[^]]*]|\{[^}]*}?|}|%(?:\(\w+\))?[sd]")  # a wildcard or a placeholder
SETTINGS = r"\.(?:ya?ml|toml|json|ini|cfg|env)"
# These name the README and the manual for the sake of other tools.
_FOR_TOOLS = ("pyproject.toml", "setup.cfg", "package.json", "mkdocs.yml", "mkdocs.yaml")
_MEDIA = re.compile(r"\.(png|jpe?g|gif|svg|webp|ico|mp[34]|wav|woff2?|ttf|s?css|vue|svelte)$", re.I)
_MANUAL = re.compile(r"(^|/)(docs?|tutorials?)/.*\.(mdx?|rst|adoc|html|pdf|ipynb)$", re.I)
# The files that people and tools read: README.md, LICENSE, Dockerfile, AGENTS.md.
_FOR_PEOPLE = re.compile(
    r"((?i:readme)|CHANGELOG|CHANGES|NEWS|TODO|CONTRIBUTING|SECURITY|CODE_OF_CONDUCT|AGENTS|CLAUDE)"
    r"([._-][\w-]+)?\.(md|rst)|[A-Z][^.]*|\.\w*ignore|\.gitattributes"
)

_VENDORED = re.compile(r"(^|/)(\.?venv|site-packages|node_modules|\.tox|\.git|__pycache__)/")
_TEST = re.compile(r"(^|/)((tests?|e2e|fixtures)/|(test_[^/]*|[^/]*_test|tests|conftest)\.py$)")
_EXAMPLE = re.compile(
    r"(^|/)(examples?|samples?|demos?|docs?|tutorials?|notebooks?|benchmarks?|\.\w[^/]*)/",
    re.IGNORECASE,
)


def matters(path: str) -> bool:
    """False for prose and media, which bear on a graph only if code names them: see `naming`."""
    name = path.rpartition("/")[2]
    if path.startswith(".github/") and not name.endswith(".py"):
        return False
    # Any other file may be a table of nodes, a template, a saver's settings or a link to a package.
    return not (_MANUAL.search(path) or _MEDIA.search(name) or _FOR_PEOPLE.fullmatch(name))


def is_beside(path: str, source: str) -> bool:
    """Whether code may find it in its own folder or below, even if that folder is `docs/`."""
    home = source[: source.rfind("/") + 1]
    rest = path.removeprefix(home)
    return path.startswith(home) and matters(rest) and not is_aside(rest)


def matches(path: str, globs: Iterable[str]) -> bool:
    """A glob that matches a directory covers all that is in it."""
    patterns = (glob.replace("\\", "/").removeprefix("./").strip("/") for glob in globs)
    return any(fnmatchcase(f"{root}{path}/", f"{p}/*") for p in patterns for root in ("", "/"))


def is_vendored(path: str) -> bool:
    return bool(_VENDORED.search(path))


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


@lru_cache(maxsize=50_000)
def is_aside(path: str) -> bool:
    """Tests, examples and installed packages: where a search for graphs does not look."""
    return is_test(path) or bool(_EXAMPLE.search(path)) or is_vendored(path)


def last_name(text: str) -> str:
    """The innermost file or folder that a path spells out: `flows` in `docs/flows/*.md`."""
    parts = () if "://" in text else re.split(r"[/\\]", text)
    fixed = [part for part in parts if part.strip(".") and not _GAP.search(part)]
    return fixed[-1] if fixed else ""


def ending(text: str) -> str:
    """How the names end that a pattern matches: `.md` for `*.md`."""
    return _GAP.split(posixpath.basename(text))[-1]


def is_settings(path: str) -> bool:
    return bool(re.search(f"{SETTINGS}$", path)) and not path.endswith(_FOR_TOOLS)


def paths_in(settings: str) -> set[str]:
    """The words of a settings file that could be paths."""
    words = re.findall(r"[\w./*:-]+", re.sub(r"(?m)(^|\s)#.*", "", settings))
    return {word for word in words if re.search(r"\w/\w|\w\.[a-z]\w*$", word) and ":" not in word}
