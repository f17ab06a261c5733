"""A submodule is its files where a clone has them, and otherwise one entry with no content."""

from dataclasses import replace

from lgcompat.sources.revision import Revision


def closed_on_both(base: Revision, head: Revision) -> tuple[Revision, Revision, frozenset[str]]:
    """Also gives the submodules that move unseen.

    Files that only one side can show are left out of both, or they would look added or removed.
    """
    closed = {
        path
        for side in (base, head)
        for path, file in side.files.items()
        if file.kind == "submodule" and base.files.get(path) != head.files.get(path)
    }
    moved = frozenset(
        at for at in closed if at in base.files or any(p.startswith(f"{at}/") for p in base.files)
    )
    inside = tuple(f"{at}/" for at in moved)

    def without(side: Revision) -> Revision:
        files = {path: file for path, file in side.files.items() if not path.startswith(inside)}
        return side if len(files) == len(side.files) else replace(side, files=files)

    return (without(base), without(head), moved) if moved else (base, head, moved)
