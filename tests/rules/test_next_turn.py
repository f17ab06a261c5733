"""Finished threads are fetched for a changed value, unless each new turn replaces it unseen."""

import pytest

from lgcompat_rules.model.thread import Frame, Thread
from tests.rules.support import blocking, diff_of

LINE = "add_edge(START, 'draft').add_edge('draft', 'pay')"
WRITE = "return {'amount': AMOUNT}"


def changed_form(draft=WRITE, wiring=LINE, amount="object", base="TypedDict"):
    before, after = (
        f"""
    import operator, library
    from typing import Annotated, TypedDict
    from pydantic import BaseModel
    class State({base}):
        amount: {amount}
        urgent: bool
    def draft(state): {draft.replace("AMOUNT", written)}
    def pay(state): library.charge(state['amount']{part})
    builder = StateGraph(State).add_node(draft).add_node(pay)
    builder.{wiring}
    graph = builder
        """
        for written, part in (("40", ""), ("{'cents': 4000}", "['cents']"))
    )
    return diff_of(before, after)


@pytest.mark.parametrize(
    "edit",
    [
        {},
        {"draft": f"print(state['urgent'], state.get('urgent')); {WRITE}"},
        {"wiring": f"{LINE}.add_conditional_edges('draft', lambda s: s['amount'] and 'pay')"},
    ],
    ids=["at-once", "after-reading-another", "and-its-router-reads-it"],
)
def test_a_value_that_every_turn_replaces(edit):
    diff = changed_form(**edit)
    assert diff.concerns
    assert not diff.needs.finished


@pytest.mark.parametrize(
    "edit",
    [
        {"draft": "return {'amount': AMOUNT} if state['urgent'] else {}"},
        {"draft": "return {'amount': AMOUNT} if state['urgent'] else None"},
        {"draft": "return {'amount': state.get('amount') or AMOUNT}"},
        {"draft": "return {'amount': AMOUNT} | state"},
        {"wiring": f"{LINE}.add_edge(START, 'pay')"},
        {"wiring": f"{LINE}.add_conditional_edges(START, lambda s: s['urgent'] and 'pay')"},
    ],
    ids=["sometimes", "or-nothing", "if-missing", "under-the-state", "beside", "bypassed"],
)
def test_a_value_that_can_outlast_the_next_turn(edit):
    waits = {"barriers": {}, "deferred": frozenset(), "ran": frozenset({"draft", "pay"})}
    frame = Frame((), {"amount": 40, "urgent": False}, **waits)
    diff = changed_form(**edit)
    assert diff.needs.finished
    assert blocking(diff, Thread("t", "finished", frame))


@pytest.mark.parametrize(
    "edit",
    [
        {"draft": f"library.audit(state); {WRITE}"},
        {"draft": f"library.audit(**state); {WRITE}"},
        {"draft": f"print([value for value in state.values()]); {WRITE}"},
        {"draft": f"print(state[library.key()]); {WRITE}"},
        {"wiring": f"{LINE}.add_node('other', library.node).add_edge(START, 'other')"},
        {"wiring": f"{LINE}.add_node('other', draft, error_handler=pay)"},
        {"amount": "Annotated[object, operator.or_]"},
        {"base": "BaseModel"},
    ],
    ids=["handed-out", "spread", "listed", "any-key", "library", "handler", "reducer", "model"],
)
def test_a_value_that_other_code_may_see_first(edit):
    assert changed_form(**edit).needs.finished
