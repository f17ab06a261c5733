"""What GitHub's code scanning asks of SARIF, beyond the standard's schema."""

import json

from lgcompat.report.sarif import as_sarif
from lgcompat_rules.catalog import RULES
from tests.report.samples import finding, report


def run_of(*findings):
    (run,) = json.loads(as_sarif(report(*findings)))["runs"]
    return run


def test_a_finding_with_no_place_is_put_in_its_graphs_file_or_else_in_the_policy():
    run = run_of(finding(), finding("gone", place=None), finding(graph="other", place=None))
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in places] == [
        ("graph.py", 2),
        ("graph.py", 1),
        (".github/lgcompat.yml", 1),
    ]


def test_every_rule_has_the_descriptions_that_an_alert_shows():
    run = run_of(*(finding(rule=name) for name in [*RULES, "policy-invalid"]))
    for rule in run["tool"]["driver"]["rules"]:
        assert rule["help"]["text"]
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024, rule["id"]
