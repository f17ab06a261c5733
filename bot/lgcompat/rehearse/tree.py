"""Writes one side's files into the sandbox, without the secrets that lie among them."""

import io
import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from dotenv import dotenv_values

from lgcompat.errors import Refusal
from lgcompat.sources.relevance import MANIFESTS, is_vendored
from lgcompat.sources.revision import MAX_FILE_BYTES, Revision

MAX_FILES = 50_000
BATCH = 200

_SECRET_NAME = re.compile(
    r"(^|/)\.|\.env(\.|$)|\.(pem|key|p12|pfx|jks|keystore|kdbx|tfstate|tfvars)$|(^|/)id_[a-z0-9]+$"
    r"|(^|[/_.-])(secrets?|credentials?|tokens?|passwords?|api[_-]?keys?|service[_-]?account)"
    r"($|[/_.-])",
    re.IGNORECASE,
)
# A private key, or a saver's own database.
_SECRET_CONTENT = re.compile(rb"PRIVATE KEY-----|\ASQLite format 3\0.*checkpoint_ns", re.DOTALL)
_NOT_NEEDED = re.compile(r"(\.(pyc|[cm]?[jt]sx?|map|ipynb|gif|mp4|mov|woff2?)|-wal|-shm)$")
_EXAMPLES = (".env.example", ".env.sample", ".env.template")
# Counts as blank, so that the key of that provider does not switch it on.
_UNUSED_ENDPOINT = re.compile(r"^#[ \t]*(\w+_ENDPOINT)=", re.MULTILINE)
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_HOME_FILES = (*MANIFESTS, *_PROJECT_FILES, "requirements.txt")
# All that is taken from a real env file: it decides how stored values are loaded.
_SETTINGS = ("LANGGRAPH_STRICT_MSGPACK",)


@dataclass(frozen=True)
class Tree:
    home: str  # the directory that the project is run from
    roots: list[str]  # where it imports from
    environment: dict[str, str]


async def write_tree(revision: Revision, entry: str, target: Path) -> Tree:
    """`entry` is the file of one graph, which tells the project from others in the repository."""
    home = home_of(revision, entry)
    manifest = await _manifest(revision, home)
    named = manifest.get("env")
    env_file = _within(home, named) if isinstance(named, str) else ""
    paths = [path for path in revision.files if path != env_file and _is_copied(revision, path)]
    if len(paths) > MAX_FILES:
        raise Refusal(
            f"A rehearsal copies at most {MAX_FILES:,} files: "
            "give the project's own directories as `--base` and `--head`."
        )
    await _copy(revision, paths, target)
    (target / home).mkdir(parents=True, exist_ok=True)
    environment: dict[str, str] = {}
    for name in _EXAMPLES:
        example = _within(home, name)
        environment |= dict.fromkeys(_UNUSED_ENDPOINT.findall(await _text(revision, example)), "")
        environment |= await _variables(revision, example)
    real = named if isinstance(named, dict) else await _variables(revision, env_file)
    environment = {name: value for name, value in environment.items() if name not in _SETTINGS}
    environment |= {name: str(real[name]) for name in _SETTINGS if name in real}
    listed = manifest.get("dependencies")
    local = [_within(home, str(each)) for each in listed] if isinstance(listed, list) else []
    roots = dict.fromkeys(_roots(revision, home, local))
    return Tree(home, [root for root in roots if (target / root).is_dir()], environment)


def _within(directory: str, path: str) -> str:
    joined = posixpath.normpath(posixpath.join(directory, path))
    return "" if joined == "." else joined


def home_of(revision: Revision, entry: str) -> str:
    folders = [_within("", str(parent)) for parent in PurePosixPath(entry).parents]
    for names in (MANIFESTS, _HOME_FILES):
        for folder in folders:
            if any(_within(folder, name) in revision.files for name in names):
                return folder
    return ""


async def _text(revision: Revision, path: str) -> str:
    if path not in revision.files or revision.files[path].kind != "file":
        return ""
    return (await revision.read([path]))[0].decode("utf-8-sig", "replace")


async def _manifest(revision: Revision, home: str) -> dict[str, object]:
    for name in MANIFESTS:
        with suppress(ValueError):
            if isinstance(found := json.loads(await _text(revision, _within(home, name))), dict):
                return found
    return {}


async def _variables(revision: Revision, path: str) -> dict[str, str]:
    found = dotenv_values(stream=io.StringIO(await _text(revision, path)), interpolate=False)
    return {name: value or "" for name, value in found.items()}


def _is_copied(revision: Revision, path: str) -> bool:
    file = revision.files[path]
    if file.kind == "submodule" or (file.size or 0) > MAX_FILE_BYTES or is_vendored(path):
        return False
    if path.startswith("/") or ".." in path.split("/"):
        return False
    return path.endswith(".py") or not (_SECRET_NAME.search(path) or _NOT_NEEDED.search(path))


async def _copy(revision: Revision, paths: list[str], target: Path) -> None:
    links: dict[Path, bytes] = {}
    for start in range(0, len(paths), BATCH):
        batch = paths[start : start + BATCH]
        for path, content in zip(batch, await _contents(revision, batch), strict=True):
            if content is None or (not path.endswith(".py") and _SECRET_CONTENT.search(content)):
                continue
            file = target / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if revision.files[path].kind == "symlink":
                links[file] = content
            else:
                file.write_bytes(content)
    for file, content in links.items():  # last, so that nothing is written through one
        with suppress(OSError, ValueError):
            file.symlink_to(content.decode())


async def _contents(revision: Revision, paths: list[str]) -> list[bytes | None]:
    """Not every source knows a file's size beforehand. Data that is too large is left out."""
    try:
        return list(await revision.read(paths))
    except Refusal:
        if paths[1:]:
            return [(await _contents(revision, [path]))[0] for path in paths]
        if paths[0].endswith(".py"):
            raise
        return [None]


def _roots(revision: Revision, home: str, dependencies: list[str]) -> Iterator[str]:
    """The project's own come first, and then the repository's other packages."""
    others = sorted(
        posixpath.dirname(path)
        for path in revision.files
        if posixpath.basename(path) in _PROJECT_FILES and not is_vendored(path)
    )
    for folder in (home, *dependencies, *others):
        if not folder.startswith(("/", "..")):
            yield from (folder, _within(folder, "src"))
            if folder and _within(folder, "__init__.py") in revision.files:
                yield posixpath.dirname(folder)
