"""`langgraph.json` and `aegra.json`."""

from __future__ import annotations

import dataclasses
import json
import posixpath
import re
from collections.abc import Collection, Iterator
from typing import Any

from lgcompat.reader.discovery.location import Location, locate
from lgcompat.reader.files import Files, Unreadable, is_under, within
from lgcompat.reader.limits import MAX_SOURCE_BYTES
from lgcompat.sources.relevance import MANIFESTS, is_test, is_vendored
from lgcompat_rules.model.place import Place

_KEY = re.compile(r'("(?:[^"\\\n]|\\.){1,500}")\s*:')
_GRAPH = re.compile(r'"([^"\n]{1,200})"\s*:\s*(?:\{\s*"path"\s*:\s*)?"[^":\n]{1,500}:\w+"')


def paths(files: Files, project: str) -> list[str]:
    """The project's manifests, outermost first."""
    found = [
        path
        for path in files.listing
        if posixpath.basename(path) in MANIFESTS and is_under(path, project)
        if not is_vendored(path) and not is_test(path[len(project) :])
    ]
    return sorted(found, key=lambda path: (path.count("/"), not path.endswith(MANIFESTS[0]), path))


def locations(
    files: Files, manifests: list[str], before: Collection[tuple[str, str]]
) -> list[Location]:
    listed = [(path, at) for path in manifests for at in _listed(files, path, before)]
    found: dict[str, Location] = {}
    for path, location in sorted(listed, key=lambda pair: (pair[1].id, pair[0]) not in before):
        # Threads carry the bare id, which cannot tell two graphs apart.
        other = f"{posixpath.dirname(path) or path}/{location.id}"
        first = found.get(location.id)
        clashes = first and (first.entry != location.entry or location.problem)
        if clashes or (other, path) in before:
            found[other] = dataclasses.replace(location, id=other, served=False)
        else:
            found.setdefault(location.id, location)
    return list(found.values())


def _listed(files: Files, path: str, before: Collection[tuple[str, str]]) -> Iterator[Location]:
    directory, content = posixpath.dirname(path), b""
    try:
        content = files.read(path, MAX_SOURCE_BYTES)
        manifest = _parsed(path, content)
    except Unreadable as error:
        # Its graphs are unread, not removed, so keep their ids, or what can be made out of them.
        known = sorted(id for id, manifest in before if manifest == path)
        section = content.decode(errors="replace").partition('"graphs"')[2]
        section = re.split(r'"(?:auth|http|store|checkpointer|env|dependencies)"\s*:', section)[0]
        for id in known or _GRAPH.findall(section) or [path]:
            yield Location(id, path, "", directory, (), True, Place(path, 1), error.unread)
        return
    dependencies = tuple(_local(manifest, directory))
    lines = _lines(content.decode(json.detect_encoding(content), errors="replace"))
    for id, spec in manifest["graphs"].items():
        target = spec.get("path") if isinstance(spec, dict) else spec
        place = Place(path, lines.get(id, 1))
        target = target if isinstance(target, str) else json.dumps(target).replace(":", " ")[:60]
        location = locate(files, id, target, directory, dependencies, place)
        yield dataclasses.replace(location, behind_auth=bool(manifest.get("auth")))


def _parsed(path: str, content: bytes) -> dict[str, Any]:
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError) as error:
        place = Place(path, getattr(error, "lineno", 1))
        cause = getattr(error, "msg", "it is not UTF-8 text, or is nested too deeply")
        reason = f"`{path}` is not valid JSON at line {place.line}: {cause}"
        remedy = "Correct it. JSON allows no comments, trailing commas or curly quotes."
        raise Unreadable(reason, remedy, place) from None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("graphs"), dict):
        remedy = 'List them as `"graphs": {"id": "./file.py:name"}`.'
        raise Unreadable(f"`{path}` has no `graphs` object", remedy, Place(path, 1))
    return manifest


def _lines(text: str) -> dict[str, int]:
    """The line on which each key first appears after "graphs"."""
    found: dict[str, int] = {}
    started = False
    for number, line in enumerate(text.splitlines(), 1):
        for key in _KEY.findall(line):
            if started:
                found.setdefault(key[1:-1], number)
            started |= key == '"graphs"'
    return found


def _local(manifest: dict[str, Any], directory: str) -> Iterator[str]:
    listed = manifest.get("dependencies")
    source = manifest.get("source")
    written = [*(listed if isinstance(listed, list) else ())]
    written += [source.get("root")] if isinstance(source, dict) else []
    for item in (item.strip().replace("\\", "/") for item in written if isinstance(item, str)):
        if item.startswith(".") and (local := within(directory, item)) is not None:
            yield local
