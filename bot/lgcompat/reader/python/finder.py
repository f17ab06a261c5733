"""Which file an import means, without the environment that the project runs in."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Iterator, Sequence
from functools import cached_property

from lgcompat.reader.files import Files, ancestors, is_under
from lgcompat.reader.python.values import Module
from lgcompat.sources.relevance import is_aside, is_vendored

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
join = posixpath.join


class Layout:
    """The places in a revision that packages may be imported from."""

    def __init__(self, files: Files) -> None:
        self.files = files

    @cached_property
    def projects(self) -> list[str]:
        """Each installable project, such as a workspace's members, and its `src`."""
        found = {
            posixpath.dirname(path)
            for path in self.files.listing
            if posixpath.basename(path) in PROJECT_FILES and not is_vendored(path)
        }
        return [root for project in sorted(found) for root in (join(project, "src"), project)]

    @cached_property
    def packages(self) -> dict[str, list[str]]:
        """For each top-level package anywhere, the directories that hold one of that name."""
        found: dict[str, list[str]] = {}
        for path in self.files.python:
            package, _, name = path.rpartition("/")
            parent, _, top = package.rpartition("/")
            outermost = join(parent, "__init__.py") not in self.files.listing
            if name == "__init__.py" and not is_aside(path) and (outermost or parent[-3:] == "src"):
                found.setdefault(top, []).append(parent)
        return found


class Finder:
    def __init__(self, layout: Layout, roots: Sequence[str], libraries: frozenset[str]) -> None:
        self.layout = layout
        self.files = layout.files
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
        path = join(directory, *names).rstrip("/")
        for candidate in (join(path, "__init__.py"), *([f"{path}.py"] if names else [])):
            if self.files.has(candidate):
                return self.at(candidate)
        if self.files.is_directory(path):
            return self.modules.setdefault(path, Module(path, (path,)))
        return None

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
        for directory in ancestors(posixpath.dirname(importer)):
            yield directory
            yield join(directory, "src")

        def nearness(root: str) -> int:
            return -len(posixpath.commonprefix([root, importer]))

        elsewhere = [*self.layout.projects, *self.layout.packages.get(top, ())]
        for root in sorted(elsewhere, key=nearness):
            if (
                self.files.is_directory(join(root, top))
                or join(root, f"{top}.py") in self.files.listing
            ):
                yield root

    def name(self, path: str) -> str:
        """The dotted name by which the project imports this file."""
        stem = path.removesuffix(".py")
        root = next((self._used[p] for p in ancestors(stem) if p in self._used), None)
        if root is None:
            roots = (*self.roots, *self.layout.projects, "")
            fitting = [r for r in roots if is_under(path, r) and not self._is_package(r)]
            root = max(fitting, key=len, default="")
        return stem[len(root) :].lstrip("/").replace("/", ".").removesuffix(".__init__")

    def _is_package(self, directory: str) -> bool:
        if posixpath.basename(directory) == "src" or directory in self.roots[:1]:
            return False
        return join(directory, "__init__.py") in self.files.listing
