"""The report in Markdown: a summary to read in ten seconds, then each finding in full."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from urllib.parse import quote

from lgcompat.report import wording
from lgcompat.report.escape import cell, clipped, code, fenced, markdown
from lgcompat.report.mermaid import sketched
from lgcompat.report.model import Report
from lgcompat_rules.finding import Finding, Hit, quoted

MAX_BYTES = 65_535  # of a check run's summary and of its text, and of a comment
MAX_ROWS = 20
MAX_THREADS = 10
MAX_PATCH_BYTES = 8000
MAX_SENTENCE_BYTES = 1500

# Threads that blocked at earlier checks of the same pull request and at this one, oldest first.
Trend = Sequence[tuple[datetime, int]]

_ICONS = {"error": "❌", "warning": "⚠️", "notice": "💬"}


def as_markdown(report: Report) -> str:
    """Short enough for a comment."""
    top = f"## lgcompat · {wording.title(report)}\n\n{summary(report, limit=MAX_BYTES // 2)}"
    return f"{top}\n\n{details(report, MAX_BYTES - len(top.encode()) - 3)}".rstrip() + "\n"


def summary(report: Report, trend: Trend = (), footer: str = "", limit: int = MAX_BYTES) -> str:
    closing = [" ".join(map(_said, wording.provenance(report))), footer]
    ending = clipped("\n\n".join(filter(None, closing)), limit // 4)
    blocks = [
        *_capped((f"> {_said(unknown)}" for unknown in report.unknowns), 10, "reason"),
        _table(report),
        _trend(trend),
        *_diagrams(report),
        *_capped(map(_said, report.notes), 10, "note"),
    ]
    kept = _fitting(filter(None, blocks), limit - len(ending.encode()))
    return "\n\n".join([*kept, ending])


def details(report: Report, limit: int = MAX_BYTES) -> str:
    sections = _fitting(_sections(report), limit - 200)
    if left := len(report.findings) - len(sections):
        sections.append(
            f"{wording.counted(left, 'more finding')}: `lgcompat check` lists them all."
        )
    return "\n\n".join(sections)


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


def _icon(finding: Finding) -> str:
    return "☑️" if finding.accepted else _ICONS[finding.level]


def _table(report: Report) -> str:
    if not report.findings:
        return ""
    rows = []
    for finding in report.findings[:MAX_ROWS]:
        columns = [clipped(finding.message, 500), quoted(finding.place) if finding.place else ""]
        threads = wording.tally(finding)
        if idle := wording.longest_idle(finding, report.at):
            threads += f" ({'oldest: ' if len(finding.threads) > 1 else ''}{idle})"
        effect = wording.outcome(finding) + " (accepted)" * bool(finding.accepted)
        rows.append([_icon(finding), *map(cell, [*columns, threads, effect])])
    header = ["", "Change", "Where", "Threads", "Effect"]
    width = len(header) if any(finding.threads for finding in report.findings) else 3
    table = [f"| {' | '.join(row[:width])} |" for row in (header, ["---"] * width, *rows)]
    if (left := len(report.findings) - MAX_ROWS) > 0:
        table.append(f"\nAnd {wording.counted(left, 'more finding')}.")
    return "\n".join(table)


def _trend(trend: Trend) -> str:
    recent = trend[-8:]
    if len(recent) < 2 or not any(count for _, count in recent):
        return ""
    counts = " → ".join(f"{count:,}" for _, count in recent)
    return f"**Blocking threads** since {wording.moment(recent[0][0])}: {counts}"


def _diagrams(report: Report) -> Iterator[str]:
    small = [s for s in report.sketches if 0 < len(s.nodes) <= 20 and len(s.edges) <= 40]
    for sketch in small[:3]:
        caption = f"Graph {code(sketch.graph)}:\n\n" if len(report.graphs) > 1 else ""
        yield caption + fenced(sketched(sketch), "mermaid")


def _sections(report: Report) -> Iterator[str]:
    shown: set[str] = set()
    for finding in report.findings:
        place = f" ({code(finding.place)})" if finding.place else ""
        blocks = [
            f"### {_icon(finding)} {code(finding.id)}",
            _said(finding.message) + place,
            _said(wording.acceptance(finding.accepted)) if finding.accepted else "",
            _said(f"{wording.harm(finding, report.at)} {finding.waiting}".strip()),
            _threads(report, finding),
            f"**Fix:** {_said(finding.fix)}" if finding.fix else "",
            _patch(finding.patch, shown),
            _steps(finding.steps),
        ]
        yield "\n\n".join(filter(None, blocks))


def _threads(report: Report, finding: Finding) -> str:
    named = wording.first_threads(report, finding, MAX_THREADS)
    if not named:
        return ""
    left = len(finding.threads) - len(named)
    more = f" and {left:,} more (`lgcompat check --format json` lists all)" if left else ""
    return f"**Threads:** {', '.join(_linked(report, hit) for hit in named)}{more}"


def _linked(report: Report, hit: Hit) -> str:
    scan = next((scan for scan in report.scans if scan.deployment == hit.deployment), None)
    link = scan.studio_link(hit.id) if scan and scan.studio_link else None
    if not link or len(link) > 1000:
        return code(hit.id)
    return f"[{code(hit.id)}]({quote(link, safe=':/?&=%#', errors='replace')})"


def _patch(patch: str, shown: set[str]) -> str:
    if not patch:
        return ""
    if patch in shown:
        return "The edit above covers this too."
    if len(patch.encode(errors="replace")) > MAX_PATCH_BYTES:
        return "`lgcompat fix` makes this edit, and `lgcompat fix --diff` shows it."
    shown.add(patch)
    return f"`lgcompat fix` makes this edit:\n\n{fenced(patch, 'diff')}"


def _steps(steps: Sequence[str]) -> str:
    numbered = "\n".join(f"{n}. {_said(step)}" for n, step in enumerate(steps, 1))
    return f"**In this order:**\n\n{numbered}" if steps else ""
