"""The report in Markdown: a summary to read in ten seconds, then each finding in full."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from urllib.parse import quote

from lgcompat.report import hits, wording
from lgcompat.report.annotations import shown_level
from lgcompat.report.escape import cell, clipped, code, fenced, markdown
from lgcompat.report.mermaid import sketched
from lgcompat.report.model import Report
from lgcompat_rules.model.finding import Finding, Hit, quoted

MAX_BYTES = 65_535  # of a check run's summary and of its text, and of a comment
MAX_ROWS = 20
MAX_THREADS = 10
MAX_PATCH_BYTES = 12_000
MAX_SENTENCE_BYTES = 1500

# Threads that blocked at earlier checks of the same pull request and at this one, oldest first.
Trend = Sequence[tuple[datetime, int]]

_ICONS = {"error": "❌", "warning": "⚠️", "notice": "💬"}


def as_markdown(report: Report) -> str:
    """Short enough for a comment."""
    top = f"## lgcompat · {wording.title(report)}\n\n{summary(report, limit=MAX_BYTES // 2)}"
    return f"{top}\n\n{details(report, MAX_BYTES - len(top.encode()) - 3)}".rstrip() + "\n"


def summary(report: Report, trend: Trend = (), footer: str = "", limit: int = MAX_BYTES) -> str:
    provenance = _fitting(map(_said, wording.provenance(report)), limit // 5)
    closing = [" ".join(provenance), footer]
    ending = clipped("\n\n".join(filter(None, closing)), limit // 4)
    blocks = [
        *_capped((f"> {_said(unknown)}" for unknown in report.unknowns), 10, "reason"),
        _table(report),
        _said(wording.remedy(report)),
        _trend(trend),
        *_diagrams(report),
        *_capped(map(_said, report.notes), 10, "note"),
    ]
    kept = _fitting(filter(None, blocks), limit - len(ending.encode()))
    return "\n\n".join([*kept, ending])


def details(report: Report, limit: int = MAX_BYTES) -> str:
    edits = _fitting(map(_edit, wording.patches(report)), limit // 2)
    room = limit - sum(len(edit.encode()) + 2 for edit in edits) - 200
    sections = _fitting((_section(report, finding) for finding in report.findings), room)
    if left := len(report.findings) - len(sections):
        sections.append(
            f"{wording.counted(left, 'more finding')}: `lgcompat check` lists them all."
        )
    return "\n\n".join([*sections, *edits])


def _said(sentence: str) -> str:
    return markdown(clipped(sentence, MAX_SENTENCE_BYTES))


def _capped(blocks: Iterable[str], limit: int, noun: str) -> list[str]:
    every = list(blocks)
    left = len(every) - limit
    return every if left <= 0 else [*every[:limit], f"And {wording.counted(left, f'more {noun}')}."]


def _fitting(blocks: Iterable[str], limit: int) -> list[str]:
    """Whole blocks only: a cut could open a code span or leave a fence unclosed."""
    kept = []
    for block in blocks:
        if (limit := limit - len(block.encode()) - 2) < 0:
            break
        kept.append(block)
    return kept


def _icon(report: Report, finding: Finding) -> str:
    return "☑️" if finding.accepted else _ICONS[shown_level(report, finding)]


def _table(report: Report) -> str:
    if not report.findings:
        return ""
    header = ["", "Change", "Threads", "Effect"]
    rows = [_row(report, finding) for finding in report.findings[:MAX_ROWS]]
    width = len(header) if any(finding.threads for finding in report.findings) else 2
    table = [f"| {' | '.join(row[:width])} |" for row in (header, [":--"] * width, *rows)]
    if (left := len(report.findings) - MAX_ROWS) > 0:
        table.append(f"\nAnd {wording.counted(left, 'more finding')}.")
    return "\n".join(table)


def _row(report: Report, finding: Finding) -> list[str]:
    foremost = hits.foremost(finding)
    columns = (
        (clipped(finding.message, 500), quoted(finding.place) if finding.place else ""),
        (hits.tally(foremost), hits.age(foremost, report.at)),
        (hits.outcome(foremost), "accepted" if finding.accepted else ""),
    )
    cells = ("<br>".join(map(cell, filter(None, lines))) for lines in columns)
    return [_icon(report, finding), *cells]


def _trend(trend: Trend) -> str:
    recent = trend[-8:]
    if len(recent) < 2 or not any(count for _, count in recent):
        return ""
    counts = " → ".join(f"{count:,}" for _, count in recent)
    return f"**Blocking threads** since {wording.moment(recent[0][0])}: {counts}"


def _diagrams(report: Report) -> Iterator[str]:
    small = [s for s in report.diagrams if 0 < len(s.nodes) <= 20 and len(s.edges) <= 40]
    for diagram in small[:3]:
        caption = f"Graph {code(diagram.graph)}:\n\n" if len(report.graphs) > 1 else ""
        yield caption + fenced(sketched(diagram), "mermaid")


def _section(report: Report, finding: Finding) -> str:
    facts = {
        "Threads": hits.who(report, finding, MAX_THREADS, partial(_linked, report)),
        "Effect": _said(hits.effect(finding)),
        "Fix": _said(finding.fix),
    }
    blocks = [
        f"### {_icon(report, finding)} {_said(finding.message)}",
        " · ".join(map(code, filter(None, (finding.place, finding.id)))),
        _said(wording.acceptance(finding.accepted)) if finding.accepted else "",
        "\n".join(f"- **{label}:** {text}" for label, text in facts.items() if text),
        _steps(finding.steps),
    ]
    return "\n\n".join(filter(None, blocks))


def _linked(report: Report, hit: Hit) -> str:
    scan = next((scan for scan in report.scans if scan.deployment == hit.deployment), None)
    link = scan.studio_link(hit.id) if scan and scan.studio_link else None
    if not link or len(link) > 1000:
        return code(hit.id)
    return f"[{code(hit.id)}]({quote(link, safe=':/?&=%#', errors='replace')})"


def _edit(patch: str) -> str:
    if len(patch.encode(errors="replace")) > MAX_PATCH_BYTES:
        return "The safe edit is too long to show here: `lgcompat fix --diff` shows it."
    return f"### The safe edit, as `lgcompat fix` makes it\n\n{fenced(patch, 'diff')}"


def _steps(steps: Sequence[str]) -> str:
    numbered = "\n".join(f"{n}. {_said(step)}" for n, step in enumerate(steps, 1))
    return f"**To finish the change safely:**\n\n{numbered}" if steps else ""
