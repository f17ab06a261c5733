"""The statements of a file that store into another module or the environment, going by its text."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

REMOVING = ("remove", "discard")
_METHOD = "|".join(("update", "setdefault", "append", "extend", "insert", "add", *REMOVING))
_STORE = re.compile(
    r"\n[ \t]*+(?!self\.)(\w++)(?=[.[])((?:\.\w++(?!\()|\[[^]\n]*+])*+)"
    rf"""(?: *+[-+|&]?=(?!=)|\.({_METHOD})\((?:\s*+["'](\w+)["'],)?)"""
)
_STEP = re.compile(r"""\.(\w+)|\[["'](\w+)["']]|\[[^]]*]""")
_IMPORT = re.compile(r"\n[ \t]*+(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|.*)")
_ALIAS = re.compile(r"([\w.]+)(?:\s+as\s+(\w+))?")
_COMMENT = re.compile(r"""(?m)(^|\s)#[^"'\n]*$""")
_TEST = re.compile(r"\s*(if|elif|else|for|while|case|match)\b")
ANY = "*"
DOTENV = "dotenv"  # stands for the module in what loads an env file
_MAX_LINES = 50  # of one statement


class Store(NamedTuple):
    name: str  # of the global
    steps: tuple[str, ...]  # the keys and attributes that lead from it to what is replaced
    code: str
    method: str = ""  # that changes a collection, if it is no assignment


def stores(content: bytes) -> list[tuple[str, Store]]:
    """Each with the last name of the module that it may go into."""
    text = "\n" + content.decode(errors="replace")
    written = list(_STORE.finditer(text))
    imported = dict(_imported(text)) if written else {}
    found = []
    for store in written:
        if store[1] in imported:
            steps = [a or key or ANY for a, key in _STEP.findall(store[2])]
            method = store[3] or ""
            last = store[4] if method == "setdefault" and store[4] else ANY
            chain = [*imported[store[1]], *steps, *([last] if method else [])]
            code = _code(text, store.start() + 1)
            # The text does not tell which of these names is the module's.
            for at, (module, name) in enumerate(itertools.pairwise(chain)):
                found.append((module, Store(name, tuple(chain[at + 2 :]), code, method)))
    return found + [(DOTENV, Store("", (), code)) for code in calls(text, "load_dotenv")]


def calls(text: str, function: str) -> list[str]:
    """The code of each statement that calls a function of this name."""
    if f"{function}(" not in text:
        return []
    text = "\n" + text
    call = rf"\n[ \t]*+(?:await |if (?:not )?|\w++ = )?(?:\w++\.)*+{function}\("
    return [_code(text, found.start() + 1) for found in re.finditer(call, text)]


def _imported(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each imported name, with the last parts of its full name."""
    for origin, listed in _IMPORT.findall(text):
        for name, alias in _ALIAS.findall(re.sub(r"#.*", "", listed)):
            parts = name.split(".") if alias else name.split(".")[:1]
            yield alias or parts[0], [*origin.split(".")[-1:], *parts]


def _code(text: str, start: int) -> str:
    """The statement, the tests around it, and the assignments to the names in those."""
    found = [_statement(text, start), *_tests_around(text, start)]
    for name in sorted(set(re.findall(r"(?<![\w.])[^\W\d]\w*", " ".join(found)))):
        assignments = re.finditer(rf"\n[ \t]*+{name}(?: =|: [^=\n]+ =)(?!=)", text)
        found += (_statement(text, assignment.start() + 1) for assignment in assignments)
    return re.sub(r"\s|,\s*(?=[])}])", "", ";".join(found)).replace("'", '"')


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
