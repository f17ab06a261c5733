"""The report for a terminal: each finding under its line of source, and the verdict last."""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress

from rich.text import Text

from lgcompat.errors import Refusal
from lgcompat.report import hits, wording
from lgcompat.report.annotations import shown_level
from lgcompat.report.escape import clipped, printable
from lgcompat.report.model import Report
from lgcompat.report.terminal import BLANK, Line, diff_line, styled
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import Finding, quoted

MAX_FINDINGS = 100
MAX_THREADS = 5
MAX_PATCH_LINES = 40

_LEVELS = {"error": "bold red", "warning": "bold yellow", "notice": "bold blue"}
_VERDICTS = {"clear": "bold green", "blocked": "bold red", "unknown": "bold yellow"}


async def excerpts(report: Report, head: Revision) -> dict[str, str]:
    """By finding id, the line of source that it points at."""
    places = {f.id: f.place for f in report.findings[:MAX_FINDINGS] if f.place}
    files: dict[str, list[bytes]] = {}
    for path in {place.path for place in places.values()} & head.files.keys():
        with suppress(Refusal):
            files[path] = (await head.read([path]))[0].splitlines()
    return {
        id: line.decode("utf-8-sig", errors="replace")
        for id, place in places.items()
        for line in files.get(place.path, [])[place.line - 1 : place.line]
    }


def as_text(report: Report, source: Mapping[str, str], root: str = "") -> Iterator[Line]:
    """`root` leads from the current directory to the revision's, so that paths can be clicked."""
    for finding in report.findings[:MAX_FINDINGS]:
        level = shown_level(report, finding)
        heading = Text.assemble((f"{level}[{printable(finding.rule)}]", _LEVELS[level]), ": ")
        yield Line(heading + styled(finding.message, "bold"))
        yield from _place(finding, source.get(finding.id, ""), root)
        yield from _explanation(report, finding)
        for n, step in enumerate(finding.steps, 1):
            yield Line(styled(step), f"{_label('steps' if n == 1 else '')}{n}. ")
        yield Line(Text(printable(finding.id), "dim"), _label("id"), wraps=False)
        yield BLANK
    if (left := len(report.findings) - MAX_FINDINGS) > 0:
        yield Line(styled(f"{wording.counted(left, 'more finding')}: see `--format json`."))
    for patch in wording.patches(report):
        yield from _edit(patch)
    for note in report.notes:
        yield Line(styled(note), "note: ")
    for sentence in wording.provenance(report):
        yield Line(styled(sentence, "dim"))
    verdict = "unknown" if report.would_be not in (None, "clear") else report.verdict
    yield Line(Text(f"{wording.title(report)}.", _VERDICTS[verdict]))
    for unknown in report.unknowns:
        yield Line(styled(unknown), "  - ")
    if remedy := wording.remedy(report):
        yield Line(styled(remedy))


def _label(word: str) -> str:
    return f"{word:>9}  "


def _place(finding: Finding, source: str, root: str) -> Iterator[Line]:
    if not finding.place:
        return
    path, number = posixpath.relpath(posixpath.join(root, finding.place.path)), finding.place.line
    yield Line(Text(printable(f"{path}:{number}")), _label("-->"), wraps=False)
    if line := clipped(printable(source.strip()), 160):
        yield Line(Text(line), f"{number:>7} |  ", wraps=False)


def _explanation(report: Report, finding: Finding) -> Iterator[Line]:
    sentences = {
        "accepted": wording.acceptance(finding.accepted) if finding.accepted else "",
        "threads": hits.who(report, finding, MAX_THREADS, lambda hit: quoted(hit.id)),
        "effect": hits.effect(finding),
        "fix": finding.fix,
    }
    return (Line(styled(text), _label(word)) for word, text in sentences.items() if text)


def _edit(patch: str) -> Iterator[Line]:
    lines = patch.splitlines()
    if len(lines) > MAX_PATCH_LINES:
        yield Line(styled("The safe edit is long: `lgcompat fix --diff` shows it."))
    else:
        yield Line(styled("The safe edit, as `lgcompat fix` makes it:", "bold"))
        yield from (Line(diff_line(line), _label("|"), wraps=False) for line in lines)
    yield BLANK
