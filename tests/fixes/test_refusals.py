"""Where an edit would still harm a thread, `fix` changes nothing and says why."""

import pytest

from tests.fixes import styles
from tests.fixes.cases import edited, fix, make

RENAME = ('"review"', '"approve"')
RENAME_KEY = (('"reason"', '"motive"'), ("reason:", "motive:"))
LAST_EDGE = 'builder.add_edge("review", "pay")\n'
FORKED = edited(
    styles.PLAIN,
    (
        LAST_EDGE,
        f'{LAST_EDGE}builder.add_node("audit", lambda state: print("audited"))\n'
        'builder.add_edge("collect", "audit")\nbuilder.add_edge("audit", "pay")\n',
    ),
)
JOINED = edited(
    FORKED, (LAST_EDGE, ""), ('add_edge("audit", "pay")', 'add_edge(["audit", "review"], "pay")')
)
SENT = edited(
    styles.PLAIN,
    (
        'add_edge("collect", "review")',
        'add_conditional_edges("collect", lambda s: [Send("review", s) for _ in s["order"]])',
    ),
)
RETIRED = edited(styles.PLAIN, ('add_edge("collect", "review")', 'add_edge("collect", "pay")'))
WITHOUT_REVIEW = (('builder.add_node("review", review)\n', ""), (LAST_EDGE, ""))
COUNTED = edited(styles.PLAIN, ('    interrupt("Approve?")', '    state["reason"] += "!"'))
TEMPLATED = edited(
    styles.PLAIN, ('"paid", state["order"], state["reason"]', '"{reason}".format(**state)')
)
DEFAULT_FIRST = ("    order: str\n", "    memo: str | None\n    order: str\n")

REFUSED = {
    "parallel branches meet": (FORKED, ('"pay"', '"settle"')),
    "could run it under both names": (SENT, ('"pay"', '"settle"')),
    "part of a join": (JOINED, RENAME),
    "only has to drain": (RETIRED, *WITHOUT_REVIEW),
    "now does its work": (
        styles.PLAIN,
        *WITHOUT_REVIEW,
        ('"collect", "review"', '"collect", "pay"'),
        ("def pay(state):\n", "def pay(state):\n    review(state)\n"),
    ),
    "changed in place": (COUNTED, *RENAME_KEY),
    "read indirectly": (TEMPLATED, ("reason", "motive")),
    "its type changes too": (styles.PLAIN, *RENAME_KEY, ("motive: str", "motive: int")),
    "only you can say what `currency` should be": (
        styles.PYDANTIC,
        ("    order: str\n", "    order: str\n    currency: str\n"),
    ),
    "cannot come before `order`": (styles.DATACLASS, DEFAULT_FIRST),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_nothing_is_changed(reason, tmp_path):
    before, *changes = REFUSED[reason]
    fixed = fix(make(tmp_path, before, edited(before, *changes)))
    assert (fixed.result.code, fixed.changed) == (1, False), fixed.result
    assert reason in fixed.result.out


def test_branches_that_exclude_each_other_may_meet_at_an_alias(tmp_path):
    either = 'add_conditional_edges("collect", lambda s: "review" if s["order"] else "audit")'
    before = edited(
        FORKED,
        ('builder.add_edge("collect", "audit")\n', ""),
        ('add_edge("collect", "review")', either),
    )
    fixed = fix(make(tmp_path, before, edited(before, ('"pay"', '"settle"'))))
    assert 'builder.add_node("pay", pay)' in fixed.text()


def test_a_circular_reexport_is_refused(tmp_path):
    model = "from dataclasses import dataclass\n\n\n@dataclass\nclass Why:\n    text: str\n"
    state = styles.STATE.replace("reason: str", "reason: Why")
    before = styles.module(styles.BUILD, f"from models import Why\n{state}")
    after = edited(before, ("from models", "from reasons"))
    before["models.py"] = f"LIMIT = 3\n{model}"
    after |= {"models.py": "LIMIT = 3\n", "reasons.py": f"from models import LIMIT\n{model}"}
    fixed = fix(make(tmp_path, before, after))
    assert not fixed.changed
    assert "circular" in fixed.result.out


def test_the_helper_of_an_earlier_rename_excuses_no_later_change(tmp_path):
    earlier = fix(make(tmp_path / "earlier", styles.PLAIN, edited(styles.PLAIN, *RENAME_KEY)))
    before = {"graph.py": earlier.text()}
    sometimes = (
        '    interrupt("Approve?")',
        '    if state["order"]:\n        interrupt("Approve?")',
    )
    fixed = fix(make(tmp_path / "later", before, edited(before, sometimes)))
    assert (fixed.result.code, "interrupt-moved" in fixed.result.out) == (1, True), fixed.result
