"""A stale value is safe only for a reason. Without one it is unproven."""

import pytest

from lgcompat_rules.model.thread import HIDDEN, Instance, Task
from tests.rules.support import blocking, diff_of, harms, thread_at

SAFE, UNPROVEN, CRASH = set(), {"value-unproven misread?"}, {"key-missing crash"}


def project(write, read):
    return f"""
        import json, billing
        from decimal import Decimal
        from typing import TypedDict
        from langchain_core.messages import ToolMessage
        class State(TypedDict):
            kept: object
            messages: list
        def quote(state): return {{"kept": {write}}}
        def wait(state): interrupt("Go on?")
        def guarded(use, value):
            try:
                return use(value)
            except KeyError:
                return None
        def pay(state):
            kept = state["kept"]
            {read}
        graph = StateGraph(State).add_sequence([quote, wait, pay]).add_edge(START, "quote")
    """


DOLLARS = project("19.0", "billing.charge(kept)")


@pytest.mark.parametrize(
    ("write", "read", "found"),
    [
        ("1900", "billing.charge(kept / 100)", UNPROVEN),
        ("1900", "billing.charge_cents(kept)", UNPROVEN),
        ("1900", "billing.charge(billing.from_cents(kept))", UNPROVEN),
        ("1900", "billing.charge(kept if isinstance(kept, float) else kept / 100)", SAFE),
        ("Decimal(19)", "billing.charge(kept * Decimal(1))", CRASH),
        ("21.0", "billing.charge(kept)", SAFE),
        ("19.0", "billing.charge(kept * 1.2)", SAFE),  # a new thread would fare the same
        ("{'net': 19.0}", "billing.charge(guarded(lambda k: k['net'], kept))", CRASH),
    ],
)
def test_a_writer_and_its_reader_change(write, read, found):
    assert harms(DOLLARS, project(write, read), "wait", {"kept": 19.0}) == found


def test_a_thread_that_has_yet_to_write_it_needs_no_proof():
    after = project("1900", "billing.charge(kept / 100)")
    assert harms(DOLLARS, after, "quote", {}) == SAFE


def test_a_value_that_the_store_hides_proves_nothing():
    after = project("1900", "billing.charge(kept if isinstance(kept, float) else kept / 100)")
    assert {harm[-1] for harm in harms(DOLLARS, after, "wait", HIDDEN)} == {"?"}


@pytest.mark.parametrize(("held", "found"), [("nuts, dairy", UNPROVEN), ("", SAFE)])
def test_joining_takes_a_stored_string_apart(held, found):
    before = project("'nuts'", "print(f'without {kept}')")
    after = project("['nuts']", "print('without ' + ', '.join(kept))")
    assert harms(before, after, "wait", {"kept": held}) == found


@pytest.mark.parametrize(("kind", "found"), [("offer", CRASH), ("refusal", SAFE)])
def test_a_template_that_the_thread_chooses(kind, found):
    def letters(offer):
        return f"print({{'offer': {offer!r}, 'refusal': 'No'}}[kept['kind']].format(**kept))"

    before = project("{'kind': billing.kind()}", letters("Yes"))
    after = project("{'kind': billing.kind(), 'day': 1}", letters("Yes, on {day}"))
    assert harms(before, after, "wait", {"kept": {"kind": kind}}) == found


def test_a_message_that_the_project_writes_itself():
    def chat(key):
        result = f"ToolMessage(json.dumps({{{key!r}: 1}}), tool_call_id='1')"
        read = f"print(json.loads(state['messages'][-1].content)[{key!r}])"
        return project(f"1, 'messages': [{result}]", read)

    message = Instance("langchain_core:ToolMessage", {"type": "tool", "content": '{"a": 1}'})
    assert harms(chat("a"), chat("b"), "wait", {"kept": 1, "messages": [message]}) == CRASH


@pytest.mark.parametrize(
    ("before", "after", "held"),
    [
        (("[1, 2]", "billing.go(*kept)"), ("[2, 1]", "billing.go(kept[1], kept[0])"), [1, 2]),
        (
            ("billing.user()", "print(f'{kept}@a.b')"),
            ("f'{billing.user()}@a.b'", "print(kept)"),
            "u",
        ),
        (("2", "billing.go({2: 0.5}[kept])"), ("3", "billing.go({2: 0.9, 3: 0.5}[kept])"), 2),
        (("3", "kept >= 3 and billing.go()"), ("9", "kept >= 7 and billing.go()"), 3),
    ],
    ids=["swapped", "suffix moved", "renumbered", "rescaled"],
)
def test_a_change_that_raises_no_error(before, after, held):
    found = harms(project(*before), project(*after), "wait", {"kept": held})
    assert found in (UNPROVEN, {"route-changed skipped"})


@pytest.mark.parametrize(
    ("figure", "found"), [("kept * 1.25", {"question-changed misdelivered?"}), ("1.2 * kept", SAFE)]
)
def test_an_open_question_whose_figure_is_worked_out_anew(figure, found):
    before, after = (project("10", f"interrupt(f'Pay {{{x}}}?')") for x in ("kept * 1.2", figure))
    waiting = Task("pay", state="paused", answers=(), calls={}, subgraphs={})
    assert harms(before, after, waiting, {"kept": 10}) == found


@pytest.mark.parametrize(
    ("read", "speculative"),
    [("kept['net']", False), ("kept['net'] if isinstance(kept, dict) else kept", True)],
)
def test_a_missing_entry_is_named_and_needs_a_thread_if_both_forms_are_read(read, speculative):
    concerns = diff_of(DOLLARS, project("{'net': 19.0}", f"billing.charge({read})")).concerns
    (change,) = (concern.change for concern in concerns if concern.rule == "key-missing")
    assert "an entry `net` in `kept`" in change.message
    assert change.speculative == speculative


@pytest.mark.parametrize(("name", "found"), [("'eu'", SAFE), ("'us'", CRASH)])
def test_a_helper_that_is_given_no_state_can_still_fail_for_a_stored_value(name, found):
    read = f"""def rate(name): return {{'eu': 1.2}}[name]
            if kept == 19.0: print(rate({name}))"""
    assert (
        harms(DOLLARS, project("20.0", f"{read}; billing.charge(kept)"), "wait", {"kept": 19.0})
        == found
    )


def test_a_number_that_only_changes_its_type_is_a_change():
    before, after = project("3.0", "print(range(int(kept)))"), project("3", "print(range(kept))")
    assert harms(before, after, "wait", {"kept": 3.0}) == CRASH


def test_what_a_helper_gives_for_one_thread_is_not_given_to_another():
    read = """def first(ways): return list(ways)[0]
            if first({'sms': 1, 'fax': 1} if kept else {'fax': 1, 'sms': 1}) == 'sms': print(%s)"""
    after = project("True, 'messages': []", read % "state['messages']")
    diff = diff_of(project("True", read % "1"), after)
    threads = (thread_at("wait", {"kept": mobile}) for mobile in (False, True))
    assert [bool(blocking(diff, thread)) for thread in threads] == [False, True]
