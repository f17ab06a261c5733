"""Which file an import means, without the environment that the project runs in."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Iterator, Sequence

from lgcompat.reader.files import Files, ancestors, is_under, question
from lgcompat.reader.python.values import Module
from lgcompat.sources.relevance import is_aside

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
join = posixpath.join


@question
def projects(files: Files) -> list[str]:
    """Each installable project, such as a workspace's members, and its `src`."""
    found = {posixpath.dirname(path) for name in PROJECT_FILES for path in files.named(name)}
    return [root for project in sorted(found) for root in (join(project, "src"), project)]


@question
def holders(files: Files, top: str) -> list[str]:
    """The directories anywhere that a top-level package or module could be imported from."""
    return [
        root
        for root in (*projects(files), *_packages(files).get(top, ()))
        if files.is_directory(join(root, top)) or join(root, f"{top}.py") in files.listing
    ]


@question
def _above(files: Files, directory: str, top: str) -> list[str]:
    """Those of a directory, the ones above it and their `src` that have something by this name."""
    roots = [root for above in ancestors(directory) for root in (above, join(above, "src"))]
    # A file that is added there would take the import.
    files.touched.update(join(root, top) + end for root in roots for end in (".py", "/__init__.py"))
    return [root for root in roots if files.holds(root, top) or files.holds(root, f"{top}.py")]


@question
def _packages(files: Files) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in files.named("__init__.py"):
        parent, top = posixpath.split(posixpath.dirname(path))
        outermost = join(parent, "__init__.py") not in files.listing
        if not is_aside(path) and (outermost or parent[-3:] == "src"):
            found.setdefault(top, []).append(parent)
    return found


@question
def _module_at(files: Files, directory: str, name: str) -> str | None:
    """The file, or else the bare directory, that a dotted name leads to."""
    path = join(directory, *name.split(".")).rstrip("/")
    for candidate in (join(path, "__init__.py"), *([f"{path}.py"] if name else [])):
        if files.has(candidate):
            return candidate
    return join(path, "") if files.is_directory(path) else None


class Finder:
    def __init__(self, files: Files, roots: Sequence[str], libraries: frozenset[str]) -> None:
        self.files = files
        self.roots = list(dict.fromkeys(roots))  # those that the graph is known to run with
        self.libraries = libraries  # modelled, so never read from a copy in the repository
        self.modules: dict[str, Module] = {}
        self._used: dict[str, str] = {}  # for each top-level package or module imported, its root
        self._found: dict[tuple[str, str], Module | None] = {}

    def at(self, path: str) -> Module:
        if path not in self.modules:
            directory, _, name = path.rpartition("/")
            self.modules[path] = Module(path, (directory,) if name == "__init__.py" else ())
        return self.modules[path]

    def inside(self, directory: str, names: Sequence[str]) -> Module | None:
        """The module that these names lead to from a directory."""
        found = _module_at(self.files, directory, ".".join(names))
        if found is None:
            return None
        if found.endswith(".py"):
            return self.at(found)
        path = found.removesuffix("/")
        return self.modules.setdefault(path, Module(path, (path,)))

    def absolute(self, name: str, importer: str) -> Module | None:
        """None when it is not the project's. A bare directory counts only if nothing else does."""
        names = name.split(".")
        if names[0] in self.libraries:
            return None
        if (name, importer) not in self._found:
            found = None
            for root in self._candidates(names[0], importer):
                module = self.inside(root, names)
                if module and module.path.endswith(".py") and module.path != importer:
                    self._used.setdefault(join(root, names[0]), root)
                    found = module
                    break
                if module and module.directories and names[0] not in sys.stdlib_module_names:
                    found = found or module
            self._found[name, importer] = found
        return self._found[name, importer]

    def relative(self, dots: int, name: str, importer: str) -> Module | None:
        above = list(ancestors(posixpath.dirname(importer)))
        if dots > len(above):
            return None
        return self.inside(above[dots - 1], name.split(".") if name else ())

    def _candidates(self, top: str, importer: str) -> Iterator[str]:
        yield from self.roots
        if top in sys.stdlib_module_names:
            return
        yield from _above(self.files, posixpath.dirname(importer), top)

        def nearness(root: str) -> int:
            return -len(posixpath.commonprefix([root, importer]))

        yield from sorted(holders(self.files, top), key=nearness)

    def name(self, path: str) -> str:
        """The dotted name by which the project imports this file."""
        stem = path.removesuffix(".py")
        root = next((self._used[p] for p in ancestors(stem) if p in self._used), None)
        if root is None:
            roots = (*self.roots, *projects(self.files), "")
            fitting = [r for r in roots if is_under(path, r) and not self._is_package(r)]
            root = max(fitting, key=len, default="")
        return stem[len(root) :].lstrip("/").replace("/", ".").removesuffix(".__init__")

    def _is_package(self, directory: str) -> bool:
        if posixpath.basename(directory) == "src" or directory in self.roots[:1]:
            return False
        return self.files.lists(join(directory, "__init__.py"))
