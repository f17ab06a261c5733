"""Models of the calls by which a project lists its own modules, and loads them by their files."""

from __future__ import annotations

import posixpath
from collections.abc import Callable

from lgcompat.reader.python import calls, imports, paths
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.scopes import Site
from lgcompat.reader.python.values import (
    NONE,
    Builtin,
    Call,
    Const,
    Element,
    External,
    Model,
    Module,
    Native,
    Seq,
    Value,
)


class ModuleSpec(Native):
    """A module's spec, and its loader too."""

    def __init__(self, module: Module) -> None:
        self.module = module

    def attribute(self, py: Interpreter, name: str, site: Site) -> Value:
        if name == "exec_module":
            return Builtin(self._execute, self)
        return self if name == "loader" else super().attribute(py, name, site)

    def _execute(self, py: Interpreter, call: Call) -> Value:
        imports.load(py, self.module)
        return NONE


def _spec(py: Interpreter, call: Call) -> Value | None:
    path = paths.path_of(py, call.get(1, "location"))
    known = path and path.endswith(".py") and py.files.has(path)
    return ModuleSpec(py.finder.at(path)) if path and known else None


def _module(py: Interpreter, call: Call) -> Value | None:
    spec = py.force(call.get(0, "spec"))
    return spec.module if isinstance(spec, ModuleSpec) else None


def _names(py: Interpreter, call: Call) -> Value | None:
    directory = paths.path_of(py, call.get(0, "path"))
    found = [] if directory is None else paths.matching(py.files, directory, "*")
    names = [Element(Const(posixpath.basename(path))) for path in found]
    return Seq("list", names, born=py.path) if names else None


def _asking(method: str) -> Callable[[Interpreter, Call], Value | None]:
    return lambda py, call: paths.method(py, call.get(0), method, call)


def _or_unknown(name: str, model: Callable[[Interpreter, Call], Value | None]) -> Model:
    return lambda py, call: model(py, call) or calls.unmodelled(py, External(name), call)


MODELS: dict[str, Model] = {
    External(name).key: _or_unknown(name, model)
    for name, model in {
        "importlib.util.spec_from_file_location": _spec,
        "importlib.util.module_from_spec": _module,
        "os.listdir": _names,
        "os.path.exists": _asking("exists"),
        "os.path.isdir": _asking("is_dir"),
        "os.path.isfile": _asking("is_file"),
    }.items()
}
