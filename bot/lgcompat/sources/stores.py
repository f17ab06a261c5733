"""The statements of a file that store into another module or the environment, going by its text."""

import itertools
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

REMOVING = ("remove", "discard")
_METHOD = "|".join(("update", "setdefault", "append", "extend", "insert", "add", *REMOVING))
_STORE = re.compile(
    r"\n[ \t]*+(?!self\.)(\w++)(?=[.[])((?:\.\w++(?!\()|\[[^]\n]*+])*+)"
    rf"""(?: *+[-+|&]?=(?!=)|\.({_METHOD})\((?:\s*+["'](\w+)["'],)?)"""
)
_STEP = re.compile(r"""\.(\w+)|\[["'](\w+)["']]|\[[^]]*]""")
_IMPORT = re.compile(r"\n[ \t]*+(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|.*)")
_ALIAS = re.compile(r"([\w.]+|\*)(?:\s+as\s+(\w+))?")
_COMMENT = re.compile(r"""(?m)(^|\s)#[^"'\n]*$""")
_TEST = re.compile(r"\s*(if|elif|else|for|while|case|match)\b")
_ASSIGNMENT = re.compile(r"\n[ \t]*+(\w++)(?: =|: [^=\n]+ =)(?!=)")
_DEFINITION = re.compile(
    r'\n(?:async )?(?:def|class) (\w+)(?:[^"\n]++|"""(?s:.*?)"""|"|\n(?=[\s)#]))*+'
)
_TEXT = re.compile(r"""(f?)("[^"\n]*"|'[^'\n]*')""")
_NAME = re.compile(r"(?<![\w.])[^\W\d][\w.]*+(?!=[^=])")
_CALLING = re.compile(r"[\w.]+ *= *(?:await )?([\w.]+)\((?:[^()]|\([^()]*\))*+\)\s*")
ANY = "*"
DOTENV = "dotenv"  # stands for the module in what loads an env file
_MAX_LINES = 50  # of one statement


class Store(NamedTuple):
    name: str  # of the global
    steps: tuple[str, ...]  # the keys and attributes that lead from it to what is replaced
    code: str
    method: str = ""  # that changes a collection, if it is no assignment
    imports: tuple[tuple[str, str], ...] = ()  # each module that its code uses, and the name there
    maker: tuple[str, str] | None = None  # the one of those whose result it stores as it is


def stores(content: bytes) -> list[tuple[str, Store]]:
    """Each with the last name of the module that it may go into."""
    file = _File(content.decode(errors="replace"))
    found = []
    for store in _STORE.finditer(file.text):
        if store[1] in file.imported:
            origin, imported = file.imported[store[1]][-1]
            steps = [a or key or ANY for a, key in _STEP.findall(store[2])]
            method = store[3] or ""
            last = store[4] if method == "setdefault" and store[4] else ANY
            chain = [origin.split(".")[-1], *imported.split("."), *steps, *[last] * bool(method)]
            whole = file.store(store.start() + 1)._replace(method=method)
            # The text does not tell which of these names is the module's.
            for at, (module, name) in enumerate(itertools.pairwise(chain)):
                found.append((module, whole._replace(name=name, steps=tuple(chain[at + 2 :]))))
    return found + [(DOTENV, store) for store in calls(file.text, "load_dotenv")]


def calls(text: str, function: str) -> list[Store]:
    """Each statement that calls a function of this name."""
    if f"{function}(" not in text:
        return []
    file = _File(text)
    call = rf"\n[ \t]*+(?:await |if (?:not )?|\w++ = )?(?:\w++\.)*+{function}\("
    return [file.store(found.start() + 1) for found in re.finditer(call, file.text)]


class _File:
    def __init__(self, text: str) -> None:
        self.text = "\n" + text

    @cached_property
    def imported(self) -> dict[str, list[tuple[str, str]]]:
        """Each imported name, with the module that it is from, if any, and its name there."""
        found: dict[str, list[tuple[str, str]]] = {}
        for origin, listed in _IMPORT.findall(self.text):
            for name, alias in _ALIAS.findall(re.sub(r"#.*", "", listed)):
                name = name if alias else name.split(".")[0]
                found.setdefault(alias or name, []).append((origin, name))
        return found

    @cached_property
    def _definitions(self) -> list[re.Match[str]]:
        return list(_DEFINITION.finditer(self.text))

    @cached_property
    def _bindings(self) -> dict[str, list[re.Match[str]]]:
        found: dict[str, list[re.Match[str]]] = {}
        for binding in (*_ASSIGNMENT.finditer(self.text), *self._definitions):
            found.setdefault(binding[1], []).append(binding)
        return found

    def store(self, start: int) -> Store:
        """The statement, and all that the file says of the names in it."""
        found = {start: self._guarded(start)}
        names = _names(found[start])[1:]  # the first is what it stores into
        for name in (heads := list(dict.fromkeys(name.split(".")[0] for name in names))):
            for binding in self._bindings.get(name, ()):
                if binding.re is _DEFINITION:
                    code = _COMMENT.sub("", binding[0])
                elif self._is_visible(binding, start):
                    code = self._guarded(binding.start() + 1)
                else:
                    continue
                found[binding.start() + 1] = code
                names += (more := _names(code))
                heads += sorted({each.split(".")[0] for each in more}.difference(heads))
        code = re.sub(r"\s|,\s*(?=[])}])", "", ";".join(found.values())).replace("'", '"')
        imports = {pair for name in names for pair in self._origins(name)}
        call = _CALLING.fullmatch(_statement(self.text, start).lstrip())
        makers = self._origins(call[1]) if call and names.count(call[1]) == 1 else []
        maker = makers[0] if len(makers) == 1 else None
        return Store("", (), code, imports=tuple(sorted(imports)), maker=maker)

    def _guarded(self, start: int) -> str:
        return " ".join([_statement(self.text, start), *_tests_around(self.text, start)])

    def _is_visible(self, assignment: re.Match[str], start: int) -> bool:
        """False for a variable of another function, and for a global that a parameter hides."""
        name, home, here = assignment[1], self._around(assignment.start()), self._around(start)
        if home:
            return home is here or bool(re.search(rf"\n\s*global [\w, ]*\b{name}\b", home[0]))
        return not (here and re.match(rf"[^()]*def \w+\(([^()]*,)?\s*{name}\b", here[0]))

    def _around(self, at: int) -> re.Match[str] | None:
        return next((each for each in self._definitions if each.start() < at < each.end()), None)

    def _origins(self, name: str) -> list[tuple[str, str]]:
        head, dot, rest = name.partition(".")
        if head in self.imported:
            return [(origin, there + dot + rest) for origin, there in self.imported[head]]
        return [(origin, name) for origin, _ in self.imported.get("*", ())]


def _names(code: str) -> list[str]:
    """With their attributes. A word in a string is no name, outside the gaps of an f-string."""
    bare = _TEXT.sub(lambda text: str(re.findall(r"\{[^}]*", text[2] if text[1] else "")), code)
    return _NAME.findall(bare)


def _statement(text: str, start: int) -> str:
    code = ""
    for line in text[start:].split("\n", _MAX_LINES)[:_MAX_LINES]:
        code += _COMMENT.sub("", line)
        if sum(map(code.count, "([{")) <= sum(map(code.count, ")]}")):
            break
    return code


def _tests_around(text: str, start: int) -> Iterator[str]:
    depth = _indentation(text[start : start + 200])
    for line in reversed(text[:start].split("\n")) if depth else ():
        if line.strip()[:1] not in ("", "#") and _indentation(line) < depth:
            depth = _indentation(line)
            if _TEST.match(line):
                yield _COMMENT.sub("", line)


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
