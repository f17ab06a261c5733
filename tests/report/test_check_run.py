from datetime import date, timedelta

import pytest

from lgcompat.report.annotations import on_author_lines
from lgcompat.report.check_run import CONCLUSIONS, check_run
from lgcompat.report.model import Scan
from lgcompat_rules.model.finding import Acceptance
from tests.report.samples import ADDRESS, NOW, PATCH, diagram, finding, hit, report

DOUBTFUL = hit("t-9", certain=False)
WARNING = finding(level="warning", threads=(hit(blocks=False, effect="rerouted"),))
ACCEPTED = finding(level="warning", accepted=Acceptance("x", "Test data", date(2027, 2, 1), "dev"))


@pytest.mark.parametrize(
    ("result", "conclusion", "title"),
    [
        (report(finding(), finding("pay")), "failure", "Blocked: 2 live threads would be harmed"),
        (
            report(finding(threads=(hit(), DOUBTFUL))),
            "failure",
            "Blocked: 1 live thread would be harmed, and 1 more may be",
        ),
        (
            report(finding(rule="policy-invalid", threads=())),
            "failure",
            "Blocked: the policy file is invalid",
        ),
        (
            report(finding(threads=(DOUBTFUL,)), verdict="unknown"),
            "action_required",
            "Unknown: 1 live thread may be harmed",
        ),
        (
            report(
                finding(threads=()), verdict="unknown", scans=(Scan("p", NOW, failure="Down."),)
            ),
            "action_required",
            "Unknown: this change can harm threads, and they could not be checked",
        ),
        (report(verdict="clear"), "success", "Clear: no live thread would be harmed"),
        (
            report(WARNING, verdict="clear"),
            "success",
            "Clear: no thread blocks this change (1 warning)",
        ),
        (
            report(ACCEPTED, verdict="clear"),
            "success",
            "Clear: no thread blocks this change (1 accepted finding)",
        ),
        (
            report(finding(), verdict="clear", would_be="blocked"),
            "success",
            "Warn mode, so not blocked: 2 live threads would be harmed",
        ),
    ],
)
def test_the_title_gives_the_verdict_and_its_reason(result, conclusion, title):
    run = check_run(result)
    assert (CONCLUSIONS[result.verdict], run.title) == (conclusion, title)
    if conclusion == "success":
        assert all(note["annotation_level"] != "failure" for note in run.annotations)
        assert "❌" not in run.summary + run.text


def test_the_summary_says_what_who_and_where_it_looked():
    trend = [(NOW - timedelta(days=1), 12), (NOW, 2)]
    run = check_run(report(finding(), diagrams=(diagram(),)), trend=trend, footer="**Footer**")
    row = "Node `review` is gone.<br>`graph.py:2` | 2 paused<br>idle up to 9 days | would skip work"
    assert f"{row} |\n\nRun `lgcompat fix` to make this change safe." in run.summary
    assert "since 2027-01-09 12:00 UTC: 12 → 2" in run.summary
    assert '["review<br>removed, 2 waiting"]' in run.summary
    assert (
        f"40 threads on `prod` (Agent Server, `{ADDRESS}`) at 2027-01-10 12:00 UTC" in run.summary
    )
    assert run.summary.endswith("**Footer**")


def test_the_threads_that_block_come_first():
    done = hit("t-3", 30, state="finished", effect="lost", blocks=False)
    run = check_run(report(finding(threads=(done, hit()))))
    assert "| 1 paused<br>idle 1 day | would skip work |" in run.summary
    assert f"1 day: [`t-1`]({ADDRESS}/t-1). Also 1 finished, not blocking." in run.text


def test_the_summary_promises_only_the_edits_that_exist():
    by_hand = finding("pay", patch="")
    assert "mend 1 of these 2 errors" in check_run(report(finding(), by_hand)).summary
    assert "lgcompat fix" not in check_run(report(by_hand, WARNING)).summary


def test_the_text_shows_the_way():
    text = check_run(report(finding(), finding("pay"), ACCEPTED)).text
    assert "`node-removed:refunds/review`" in text
    assert f"[`t-2`]({ADDRESS}/t-2), [`t-1`]({ADDRESS}/t-1)" in text
    assert text.count(f"```diff\n{PATCH}```") == 1
    assert "1. Add the new node beside `review`.\n2. Remove the old one." in text
    assert "Accepted by `dev` until 2027-02-01: `Test data`" in text


def test_annotations_sit_on_the_authors_lines():
    run = check_run(on_author_lines(report(finding(), finding(place=None)), {"graph.py": [4, 7]}))
    (note,) = run.annotations
    assert (note["path"], note["start_line"], note["end_line"]) == ("graph.py", 7, 7)
    assert "Threads: 2 paused, idle up to 9 days." in note["message"]
    assert "`graph.py:7`" in run.summary


def test_a_huge_report_stays_within_githubs_limits():
    long = "界" * 5000
    findings = [finding(f"{n}{long}", patch=f"{n}{long}\n" * (n % 2)) for n in range(200)]
    result = report(*findings, unknowns=(long,) * 50, notes=(long,) * 50, diagrams=(diagram(),) * 9)
    run = check_run(result, footer="Footer")
    assert max(len(run.summary.encode()), len(run.text.encode())) <= 65_535
    assert run.summary.endswith("Footer")
    assert f"{200 - run.text.count('### ❌')} more findings" in run.text
    assert len(run.annotations) == 50
    assert all(len(note["title"].encode()) <= 255 for note in run.annotations)
