"""Keeps what threads are loaded through: a class at its import path, and a graph under its id."""

import json
import re

from lgcompat.errors import Refusal
from lgcompat.fixes import edits
from lgcompat.fixes.editor import syntax
from lgcompat.fixes.editor.imports import reaches
from lgcompat.fixes.editor.restoring import provide_export
from lgcompat.fixes.editor.workspace import Workspace
from lgcompat_rules.model.finding import quoted

_WHY = "# Saved threads load it by this name."


def keep_class(work: Workspace, edit: edits.KeepClass) -> None:
    path = edit.place_in_base.path
    package = f"{path.removesuffix('.py')}/__init__.py"
    path = package if work.head.has(package) else path
    if not edit.successor:
        provide_export(work, path, edit.name)
        return
    module, _, name = edit.successor.partition(":")
    document = work.head.open(path) if work.head.has(path) else None
    if document and (path == edit.successor_path or syntax.binding(document, name, document.tree)):
        code = f"{edit.name} = {name}"
    elif document and reaches(work.head, edit.successor_path, path):
        raise Refusal(f"{quoted(module)} imports {quoted(path)}, so a re-export would be circular")
    else:
        # `as` tells linters that the import is there for others.
        code = f"from {module} import {name} as {edit.name}"
    if document is None:
        work.written[path] = f"{_WHY}\n{code}\n".encode()
    elif _WHY in document.text and document.text.count("\n\n", document.text.rindex(_WHY)) == 0:
        document.append(code, 0)
    else:
        document.append(f"{_WHY}\n{code}", 2)


def keep_graph(work: Workspace, edit: edits.KeepGraph) -> None:
    manifest = edit.manifest_in_base
    content = work.head.content(manifest)
    encoding = json.detect_encoding(content)
    text = content.decode(encoding)
    listed = json.loads(text).get("graphs", {})
    path, _, name = edit.entry.rpartition(":")
    if edit.successor in listed:
        entry = listed[edit.successor]
    else:
        entry = json.loads(work.base.content(manifest))["graphs"][edit.id]
        provide_export(work, path, name)
    if path.endswith(".py") and work.head.has(path):
        # A manifest has no comments, so the mark needs a variable of its own.
        legacy, document = re.sub(r"\W", "_", f"legacy_{edit.id}"), work.head.open(path)
        if syntax.binding(document, legacy, document.tree):
            raise Refusal(f"the name {quoted(legacy)} is taken in {quoted(path)}")
        document.append(f"{edit.mark}\n{legacy} = {name}", 2)
        entry = _pointed_at(entry, legacy)
    opening = re.search(r'"graphs"\s*:\s*\{(\s*)', text)
    if opening is None:
        raise Refusal(f"{quoted(manifest)} no longer lists any graph")
    line = f"{json.dumps(edit.id, ensure_ascii=False)}: {json.dumps(entry, ensure_ascii=False)}"
    line += f",{opening[1] or ' '}" if listed else ""
    work.written[manifest] = (text[: opening.end()] + line + text[opening.end() :]).encode(encoding)


def _pointed_at(entry: str | dict[str, str], name: str) -> str | dict[str, object]:
    if isinstance(entry, str):
        return f"{entry.rpartition(':')[0]}:{name}"
    return {**entry, "path": _pointed_at(entry["path"], name)}
