import json
from datetime import date, timedelta
from pathlib import Path

import jsonschema
import pytest
import yaml

from lgcompat.policy.document import InvalidPolicy
from lgcompat.policy.model import Policy
from lgcompat.policy.parse import parse
from lgcompat.policy.schema import json_schema

FULL = """\
version: 1
mode: warn
branches: [main, release]
deployments:
  prod: {deployed: production, min_threads: 5, canary: c-1}
graphs:
  refunds:
    entry: agent/graph.py:graph
    ignore: false
    interrupt_before: [review]
    threads: {metadata: {tenant: 42, tier: "42", live: true, region: eu}, id_prefix: r-}
search: {ignore_paths: [scripts]}
rules:
  key-removed: "off"
threads: {ignore_older_than: 90d, finished_within: 12h, show_ids: never}
rehearsal:
  setup: tests/fakes.py:install
  answers: {Approve: "yes", review: [{approved: true}, 42, "42"]}
  budget: 10min
  workflow: lgcompat.yml
require_unreachable: true
deprecation: {min_age: 2w, ignore_paths: ["legacy/**"]}
accept: {by: admin, expires_after: 3d}
accepted:
  - {finding: "node-removed:refunds/review", reason: Test threads only, until: "2027-01-31"}
give_up: [{node: refunds/review, older_than: 180d, reason: Expired.}]
trusted_authors: []
"""


def test_every_key_is_read():
    policy = parse(FULL.encode())
    assert policy.model_fields_set == set(Policy.model_fields)
    assert policy.deployments["prod"].canary == "c-1"
    metadata = {"tenant": 42, "tier": "42", "live": True, "region": "eu"}
    assert policy.graphs["refunds"].threads.metadata == metadata
    assert policy.threads.finished_within == timedelta(hours=12)
    assert policy.deprecation.min_age == timedelta(days=14)
    assert policy.accepted[0].until == date(2027, 1, 31)
    assert policy.trusted_authors == ()
    assert policy.rehearsal.answers == {
        "Approve": ["yes"],
        "review": [{"approved": True}, 42, "42"],
    }
    assert policy.rehearsal.workflow == ".github/workflows/lgcompat.yml"


@pytest.mark.parametrize(
    "saved",
    [
        FULL.encode("utf-8-sig"),
        FULL.encode("utf-16"),
        FULL.replace("\n", "\r\n").encode(),
        f"---\n# Politique, révisée\n{FULL}...\n".encode(),
        FULL.replace('"off"', "off").replace('"2027-01-31"', "2027-01-31").encode(),
        FULL.replace("warn", "Warn").replace('"off"', "OFF").replace("prod:", "PROD:").encode(),
        FULL.replace("90d", "90 Days").replace("12h", "720 minutes").replace("2w", "14d").encode(),
        FULL.replace("[review]", "review").replace('["legacy/**"]', "legacy/**").encode(),
        FULL.replace("unreachable: true", "unreachable: Yes").replace("false", "no").encode(),
        json.dumps(yaml.safe_load(FULL), indent=2).encode(),
        FULL.replace("[main", "[refs/heads/main").encode(),
    ],
    ids=[
        "bom",
        "utf-16",
        "crlf",
        "markers",
        "unquoted",
        "case",
        "units",
        "no-list",
        "yes-no",
        "json",
        "full-ref",
    ],
)
def test_a_policy_as_people_save_it(saved):
    assert parse(saved) == parse(FULL.encode())


@pytest.mark.parametrize("text", ["", "# Nothing yet\n", "---\n", "rules:\nthreads:\nmode: ~\n"])
def test_what_is_blank_has_its_default(text):
    assert parse(text.encode()) == Policy()


@pytest.mark.parametrize("names", ["prod", "[prod]", "{prod: }"])
def test_deployments_can_be_listed_by_name_alone(names):
    assert parse(f"deployments: {names}".encode()).deployments["prod"].min_threads == 1


def test_names_that_look_like_numbers_or_booleans_stay_as_written():
    policy = parse(b"branches: [1.10, no]\ndeployments: {on: {canary: 007}}")
    assert (policy.branches, policy.deployments["on"].canary) == (("1.10", "no"), "007")


def test_anchors_and_merge_keys_work():
    text = b"deployments:\n  a: &a {min_threads: 3, canary: x}\n  b: {<<: *a, canary: y}"
    merged = parse(text).deployments["b"]
    assert (merged.min_threads, merged.canary) == (3, "y")


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
MISTAKES = [
    ("mode: warn\nbranchs: [a]", 2, "Unknown key `branchs`: did you mean `branches`?"),
    ("graphs:\n  g:\n    threads:\n      idprefix: a", 4, "did you mean `id_prefix`?"),
    ("threads:\nshow_ids: never", 2, "`show_ids`: it belongs under `threads`."),
    ("threads:\n  mode: warn", 2, "it belongs at the top level."),
    ("deployments:\n  prod:\n    url: x", 3, "Unknown key `deployments.prod.url`: use `deployed`,"),
    ("zzz:", 1, "Unknown key `zzz`"),
    ("mode: warning", 1, "`mode` cannot be `warning`: did you mean `warn`?"),
    ("rules:\n  node-remove: off", 2, "no such rule; did you mean `node-removed`?"),
    ("rules:\n  node-removed: false", 2, "use `error`, `warning` or `off`."),
    ("rules:\n  node-removed: off\n  Node-Removed: error", 1, "differ only in case"),
    ("threads:\n  finished_within: 7", 2, "write a number and a unit"),
    ("threads:\n  finished_within: 3m", 2, "write a number and a unit"),
    ("threads: 5", 1, "`threads` cannot be `5`: write `key: value` lines"),
    ("branches: main, release", 1, "as in `[main, release]`"),
    ("mode: warn\nbranches: [main, release/*]", 2, "name each branch in full"),
    ("deployments:\n  p: {min_threads: -1}", 2, "write `0` or more."),
    ("deployments: {p: , P: }", 1, "differ only in case"),
    ("graphs: {g: {entry: graph.py}}", 1, "write a file and a name"),
    ("graphs: {g: {threads: {metadata: {a: [1]}}}}", 1, "`graphs.g.threads.metadata.a` is not"),
    ("require_unreachable: maybe", 1, "write `true` or `false`."),
    ("accepted:\n- finding: node-removed:g/a\n  reason: r", 2, "`accepted.until` is missing"),
    ("accepted:\n- finding: node-removed:g/a\n  reason: r\n  untill: x", 4, "mean `until`?"),
    ("accepted:\n- {finding: node-removed, reason: r, until: 2027-01-01}", 2, "whole id"),
    ("accepted:\n- {finding: node-removed:g/a, reason: r, until: 1/2/27}", 2, "year-month-day"),
    ("new_key: 1\nversion: 2", 2, "needs an upgrade"),
    ("mode: block\nrules: {}\nmode: warn", 3, "`mode` is already set on line 1"),
    ("mode:warn", 1, "not a mapping"),
    ("threads:\n\tshow_ids: never", 2, "use spaces, not tabs"),
    ("deprecation:\n  ignore_paths: [**/old.py]", 2, "starts with `*` in quotes"),
    ("version:\xa01\nmode: warn", 2, "non-breaking spaces"),
    ("```yaml\nmode: warn\n```", 1, "Markdown fence"),
    ("mode: warn\n---\nmode: block", 2, "single document"),
    ("? [a]\n: b", 1, "not a plain word"),
    ("mode: !!python/object/apply:os.getpid []", 1, "tag `!!python/object/apply:os.getpid` is not"),
    ("!!python/name:os.getpid mode: warn", 1, "tag `!!python/name:os.getpid` is not"),
    ('mode: "\\UFFFFFFFF"', 1, "not valid YAML"),
    ("\n# caf\udce9", 2, "save it as UTF-8"),
    (BOMB, 1, "limit of 20,000 values"),
    (f"branches: [&a {'x' * 50_000}{', *a' * 30}]", 1, "1,000,000 characters"),
    (
        f"graphs: {{a: {{threads: {{metadata: {{k: !!int '{'[' * 50_000}'}}}}}}, b: 1}}",
        1,
        "graphs.b",
    ),
    ("a: &a [*a]", 1, "limit of 12 levels"),
    ("a: &a {<<: *a}", 1, "limit of 12 levels"),
    ("- " * 5000, 1, "limit of 12 levels"),
    ("#" * 100_001, 1, "limit of 100 kB"),
]


@pytest.mark.parametrize(("text", "line", "said"), MISTAKES, ids=[said for *_, said in MISTAKES])
def test_a_mistake_gets_its_line_and_its_remedy(text, line, said):
    with pytest.raises(InvalidPolicy) as invalid:
        parse(text.encode(errors="surrogateescape"))
    assert said in invalid.value.message
    assert invalid.value.line == line


def test_the_published_schema_follows_the_model():
    published = json.loads((Path(__file__).parents[2] / "docs/policy.schema.json").read_text())
    assert published == json_schema(), "python -m lgcompat.policy.schema > docs/policy.schema.json"
    jsonschema.validate(yaml.safe_load(FULL), published)
    jsonschema.validate({"branches": "main", "deployments": {"prod": None}}, published)
    for wrong in {"branchs": []}, {"mode": "off"}, {"threads": {"finished_within": "soon"}}:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, published)
