"""Finds `/lgcompat` commands in a comment. Quoted, fenced and hidden text is not a command."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from typing import Literal

from pydantic import BaseModel, ConfigDict

from lgcompat_rules.model.finding import quoted

MAX_COMMENT_CHARS = 65_536  # GitHub's own limit
MAX_COMMANDS = 10
MAX_FINDING_CHARS = 500
MAX_REASON_CHARS = 500
VERBS = ("recheck", "accept", "revoke", "help")

_COMMAND = re.compile(r"/lgcompat(?:[\s:]+|$)(\S*)\s*(.*)", re.IGNORECASE)
_FENCE = re.compile(r"(?:(?:[-*+]|\d+[.)]) +)?(`{3,}+(?!.*`)|~{3,})")
_HTML_BLOCK = re.compile(r"<(/?)(?:pre|code|blockquote)\b", re.IGNORECASE)
_FINDING = re.compile(r"""(?:`++([^`]++)`+|["“]([^"”]+)["”]|(\S+))[\s:,]*(.*)""")
_COMMIT = re.compile(r"`?([0-9a-f]{7,40})`?", re.IGNORECASE)


class Command(BaseModel):
    model_config = ConfigDict(frozen=True)

    verb: Literal["recheck", "accept", "revoke", "help", "mistyped"]
    finding: str = ""
    reason: str = ""
    commit: str = ""
    problem: str = ""  # of a mistyped command: what is wrong with it, as a sentence


def parse(comment: str) -> list[Command]:
    matches = (_COMMAND.fullmatch(line) for line in _spoken_lines(comment[:MAX_COMMENT_CHARS]))
    found = list(islice(filter(None, matches), MAX_COMMANDS + 1))
    if len(found) > MAX_COMMANDS:
        return [_mistyped(f"Nothing was done: a comment holds at most {MAX_COMMANDS} commands.")]
    return [_command(match[1], match[2]) for match in found]


def _spoken_lines(comment: str) -> Iterator[str]:
    fence, fence_indent = "", 0
    hidden = False
    depth = 0  # of HTML elements that quote
    for raw in re.split(r"\r\n|\r|\n", comment):
        padded = _printable(raw.expandtabs(4))
        line = padded.strip()
        indent = len(padded) - len(padded.lstrip())
        if fence:
            if line.startswith(fence) and not line.strip(fence[0]) and indent < fence_indent + 4:
                fence = ""
            continue
        if not hidden:
            if opening := _FENCE.match(line):
                fence, fence_indent = opening[1], indent + opening.start(1)
                continue
            if not depth and indent < 4:
                yield line
        markup = "".join(line.split("`")[::2])  # without its code spans
        if "<!--" in markup or "-->" in markup:
            hidden = markup.rfind("<!--") > markup.rfind("-->")
        for tag in _HTML_BLOCK.finditer(markup):
            depth = max(0, depth + (-1 if tag[1] else 1))


def _printable(text: str) -> str:
    """Pasted text brings no-break and zero-width spaces, and a database refuses NUL."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "" for c in text)


def _command(word: str, rest: str) -> Command:
    match word.lower().rstrip(".,!:"):
        case "" | "help":
            return Command(verb="help")
        case "recheck":
            commit = _COMMIT.fullmatch(rest.partition(" ")[0].rstrip(".,"))
            return Command(verb="recheck", commit=commit[1].lower() if commit else "")
        case "accept":
            finding, reason = _finding(rest)
            if not (finding and reason):
                return _mistyped("Give a finding and a reason: `/lgcompat accept FINDING REASON`.")
            if len(reason) > MAX_REASON_CHARS:
                return _mistyped(f"Keep the reason within {MAX_REASON_CHARS} characters.")
            return Command(verb="accept", finding=finding, reason=reason)
        case "revoke":
            finding, _ = _finding(rest)
            if not finding:
                return _mistyped("Name the finding: `/lgcompat revoke FINDING`.")
            return Command(verb="revoke", finding=finding)
    nearest = get_close_matches(word[:40].lower(), VERBS, n=1, cutoff=0.5)
    guess = f" Did you mean `/lgcompat {nearest[0]}`?" if nearest else ""
    return _mistyped(f"There is no command {quoted(word[:40])}.{guess}")


def _finding(text: str) -> tuple[str, str]:
    """The id, bare or in backticks or quotes, and the text after it."""
    match = _FINDING.fullmatch(text)
    if not match:
        return "", ""
    finding = match[1] or match[2] or match[3].rstrip(":,")
    return finding.strip()[:MAX_FINDING_CHARS], match[4]


def _mistyped(problem: str) -> Command:
    return Command(verb="mistyped", problem=problem)
