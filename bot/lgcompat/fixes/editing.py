"""Has the reader's worker process carry out an edit."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from lgcompat.fixes.edits import BASE, Edit
from lgcompat.reader import worker
from lgcompat.sources.memory import assembled
from lgcompat.sources.revision import Revision

if TYPE_CHECKING:
    from lgcompat.reader.python.source import Sources


@dataclass(frozen=True)
class EditRequest:
    edit: Edit

    def carry_out(self, sources: "Sources") -> dict[str, bytes]:
        from lgcompat.fixes.editor.dispatch import carry_out  # only the worker loads libcst

        return carry_out(sources, self.edit)


async def edited_files(head: Revision, base: Revision, edit: Edit) -> dict[str, bytes]:
    """Plain files only: an edit through a symbolic link would land somewhere else."""
    origins = {
        prefix + path: (side, path)
        for prefix, side in (("", head), (BASE, base))
        for path, file in side.files.items()
        if file.kind == "file" and path.endswith((".py", ".json"))
    }
    files: dict[str, bytes] = await worker.ask(assembled(head.label, origins), EditRequest(edit))
    return files
