"""Writes edited files into the working tree, and nowhere else."""

import os
from collections.abc import Mapping
from pathlib import Path

from lgcompat.errors import Refusal
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import quoted


async def save(root: Path, project: str, head: Revision, files: Mapping[str, bytes]) -> None:
    """Checks every file before it writes the first, so that a refusal leaves all as it was."""
    root = root.resolve()
    for path in files:
        read = (await head.read([path]))[0] if path in head.files else None
        _require_writable(root, project, path, read)
    for path, content in files.items():
        try:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        except OSError as error:
            raise Refusal(f"{quoted(path)} could not be written: {error.strerror}.") from None


def _require_writable(root: Path, project: str, path: str, read: bytes | None) -> None:
    file, advice = root / path, "Nothing was changed; `lgcompat fix --diff` shows the edit."
    if file.resolve() != file or not file.is_relative_to(root / project):
        raise Refusal(f"{quoted(path)} is outside the project, or behind a symlink. {advice}")
    existing = next(found for found in (file, *file.parents) if found.exists())
    if not os.access(existing, os.W_OK):
        raise Refusal(f"{quoted(path)} is read-only. {advice}")
    if (file.read_bytes() if file.exists() else None) != read:
        raise Refusal(
            f"{quoted(path)} has changed on the target branch: merge that in first. {advice}"
        )
