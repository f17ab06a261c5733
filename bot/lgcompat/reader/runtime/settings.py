"""The serializer's settings in a manifest and its env file. No other variable is looked at."""

from __future__ import annotations

import hashlib
import io
import json
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dotenv import dotenv_values

from lgcompat.reader.files import Files, Unreadable, within
from lgcompat_rules.model.place import Place
from lgcompat_rules.model.runtime import Serializer

STRICT, AES_KEY = "LANGGRAPH_STRICT_MSGPACK", "LANGGRAPH_AES_KEY"
# A line that names strict mode, with the value that it gives in Python or in a Dockerfile, if any.
_LITERAL = r"""["']?\]?\s*[=,: ]\s*\\?["'](\w*)\\?["']|[= ]((?i:true|false|yes|no|1|0))\b"""
_SET = re.compile(rf"(?m)^[^#\n]*?{STRICT}(?:{_LITERAL})?.*")


@dataclass(frozen=True)
class Environment:
    strict: bool = False
    key: str = ""  # a digest that tells two keys apart, and is too short to give one away
    unread: str = ""  # a digest of whatever may set strict mode, and could not be read
    place: Place | None = None  # where strict mode is set

    @property
    def default_msgpack(self) -> frozenset[str] | None:
        return frozenset() if self.strict else None


def is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes")


def manifest(files: Files, path: str | None) -> Mapping[str, Any]:
    """One that cannot be read has left its graphs unread too."""
    try:
        found = json.loads(files.read(path)) if path else {}
    except (Unreadable, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def environment(files: Files, home: str, path: str | None) -> Environment:
    """Where no manifest names one, the code is taken to load the `.env` in its directory."""
    named = manifest(files, path).get("env") or ".env"
    variables: Mapping[str, object] = named if isinstance(named, dict) else {}
    if isinstance(named, str):
        path = within(home, named.strip().replace("\\", "/"))
        if not path or not files.exists(path):
            return Environment()
        try:
            variables = dotenv_values(stream=io.StringIO(files.text(path)), interpolate=False)
        except Unreadable:
            return Environment(unread=files.listing[path].blob if path in files.listing else path)
    strict, key = variables.get(STRICT), variables.get(AES_KEY)
    return Environment(
        is_on(strict),
        _digest(key)[:6] if key else "",
        _digest(strict) if "$" in str(strict) else "",
        _line(files, path, STRICT) if strict else None,
    )


def with_code(env: Environment, path: str, text: str) -> Environment:
    """Code, or a manifest's `dockerfile_lines`, may set strict mode too."""
    for found in _SET.finditer(text):
        place, value = Place(path, text.count("\n", 0, found.end()) + 1), found[1] or found[2]
        if value is None:
            env = replace(env, unread=_digest((env.unread, found[0].strip())), place=place)
        elif is_on(value):
            env = replace(env, strict=True, place=place)
    return env


def of_server(files: Files, path: str | None, env: Environment) -> Serializer:
    section = manifest(files, path).get("checkpointer")
    serde = section.get("serde") if isinstance(section, dict) else None
    serde = serde if isinstance(serde, dict) else {}
    msgpack = env.default_msgpack
    if "allowed_msgpack_modules" in serde:
        msgpack = _allowed(serde["allowed_msgpack_modules"], msgpack_ref)
    return Serializer(
        msgpack,
        _allowed(serde.get("allowed_json_modules"), json_ref),
        env.strict,
        bool(serde.get("pickle_fallback", True)),
        env.key,
        unread_lists=env.unread,
        place=_line(files, path, '"serde"') if serde else env.place,
    )


def msgpack_ref(parts: Sequence[str]) -> str | None:
    """An entry that is not a module and a name matches no class."""
    return ":".join(parts) if len(parts) == 2 else None


def json_ref(parts: Sequence[str]) -> str | None:
    """Here each level of the module's path is a part of its own."""
    fits = len(parts) > 1 and not any("." in part for part in parts)
    return f"{'.'.join(parts[:-1])}:{parts[-1]}" if fits else None


def _allowed(written: object, ref: Any) -> frozenset[str] | None:
    if written is True:
        return None
    entries: Iterable[object] = written if isinstance(written, list) else ()
    refs = (ref([*map(str, entry)]) for entry in entries if isinstance(entry, list))
    return frozenset(filter(None, refs))


def _line(files: Files, path: str | None, word: str) -> Place | None:
    if not path:
        return None
    return Place(posixpath.normpath(path), files.text(path).partition(word)[0].count("\n") + 1)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
