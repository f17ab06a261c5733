"""The report as SARIF 2.1.0, for code scanning. It names no thread."""

import re
from importlib.metadata import version
from urllib.parse import quote

from lgcompat.report import wording
from lgcompat.report.annotations import annotation_text, shown_level
from lgcompat.report.data import dumped
from lgcompat.report.model import Report
from lgcompat_rules.catalog import RULES
from lgcompat_rules.model.finding import Finding
from lgcompat_rules.model.place import Place

POLICY_FILE = ".github/lgcompat.yml"


def as_sarif(report: Report) -> str:
    rules = sorted({finding.rule for finding in report.findings})
    driver = {"name": "lgcompat", "version": version("lgcompat"), "rules": list(map(_rule, rules))}
    notifications = [{"level": "error", "message": _message(text)} for text in report.unknowns]
    remarks = (*report.notes, *wording.coverage(report), f"{wording.title(report)}.")
    notifications += [{"level": "note", "message": _message(text)} for text in remarks]
    invocation = {
        # Else an empty list of results would read as a pass, and close earlier alerts.
        "executionSuccessful": (report.would_be or report.verdict) != "unknown",
        "toolExecutionNotifications": notifications,
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(report, finding) for finding in report.findings],
        "properties": {"verdict": report.verdict},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return dumped({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _message(text: str) -> dict[str, str]:
    """SARIF reads square brackets as a link, and braces as a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", text))}


def _rule(name: str) -> dict[str, object]:
    if not (rule := RULES.get(name)):
        text = _message("lgcompat could not use its policy file. The result says why.")
        return {"id": name, "shortDescription": text, "fullDescription": text, "help": text}
    return {
        "id": name,
        "shortDescription": _message(rule.summary),
        "fullDescription": _message(rule.breaks),
        "help": _message(rule.safe_way),
    }


def _result(report: Report, finding: Finding) -> dict[str, object]:
    result: dict[str, object] = {
        "ruleId": finding.rule,
        "level": shown_level(report, finding).replace("notice", "note"),
        "message": _message(annotation_text(report, finding)),
        "partialFingerprints": {"lgcompatFinding/v1": finding.id},
    }
    place = finding.place or _nearest(report, finding)
    file = {"uri": quote(place.path, errors="surrogateescape")}
    where = {"artifactLocation": file, "region": {"startLine": place.line}}
    result["locations"] = [{"physicalLocation": where}]
    if finding.accepted:
        result["suppressions"] = [{"kind": "external", "justification": finding.accepted.reason}]
    return result


def _nearest(report: Report, finding: Finding) -> Place:
    """Code scanning rejects the whole file if one result has no location."""
    paths = (f.place.path for f in report.findings if f.place and f.graph == finding.graph)
    return Place(next(paths, POLICY_FILE), 1)
