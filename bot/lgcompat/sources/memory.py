"""Revisions made of bytes in memory, and of parts of other revisions."""

import hashlib
from collections.abc import Mapping, Sequence

from lgcompat.errors import Refusal
from lgcompat.sources.revision import MAX_FILE_BYTES, File, Revision
from lgcompat_rules.model.finding import quoted

# For each path of a new revision: the revision that holds its content, and its path there.
Origins = Mapping[str, tuple[Revision, str]]


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def refuse_if_large(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refusal(
            f"{quoted(path)} is past the limit of {MAX_FILE_BYTES // 1_000_000} MB a file: "
            "split it, or keep it out of the graph's imports."
        )


def in_memory(files: Mapping[str, bytes | str], label: str = "") -> Revision:
    contents = {
        path: content.encode() if isinstance(content, str) else content
        for path, content in files.items()
    }

    async def read(paths: Sequence[str]) -> list[bytes]:
        for path in paths:
            refuse_if_large(path, len(contents[path]))
        return [contents[path] for path in paths]

    listing = {path: File(blob_id(content), len(content)) for path, content in contents.items()}
    return Revision(label, listing, read)


def overlaid(revision: Revision, files: Mapping[str, bytes | str | None]) -> Revision:
    """`revision` with these files written over it. None deletes one."""
    written = in_memory({path: content for path, content in files.items() if content is not None})
    kept = {path: (revision, path) for path in revision.files if path not in files}
    return assembled(revision.label, kept | {path: (written, path) for path in written.files})


def within(revision: Revision, directory: str) -> Revision:
    """One directory of `revision`, as a root of its own."""
    prefix = f"{directory}/" if directory else ""
    inside = (path for path in revision.files if path.startswith(prefix))
    return assembled(revision.label, {path[len(prefix) :]: (revision, path) for path in inside})


def assembled(label: str, origins: Origins) -> Revision:
    async def read(paths: Sequence[str]) -> list[bytes]:
        batches: dict[int, list[str]] = {}
        for path in paths:
            batches.setdefault(id(origins[path][0]), []).append(path)
        contents: dict[str, bytes] = {}
        for batch in batches.values():
            source = origins[batch[0]][0]
            found = await source.read([origins[path][1] for path in batch])
            contents.update(zip(batch, found, strict=True))
        return [contents[path] for path in paths]

    listing = {path: source.files[there] for path, (source, there) in origins.items()}
    return Revision(label, listing, read)
