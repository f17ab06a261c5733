"""Code that expects a new form of a collection's entries meets the old ones."""

import pytest

from lgcompat_rules.model.thread import HIDDEN, Task
from tests.rules.support import harms

CRASH, SAFE = {"key-missing crash"}, set()
UNPROVEN = {"value-unproven misread?"}  # it does not fail, but no longer says all that it did
APPENDS, UPDATES = "Annotated[list, operator.add]", "Annotated[dict, merge]"
DICT, NEW = {"credit": 710}, "{'score': 1}"


def project(declared, write, read, reader="report"):
    return f"""
        import operator
        from typing import Annotated, TypedDict
        def merge(left, right): return {{**(left or {{}}), **right}}
        def latest(left, right): return right
        def resettable(left, right): return [] if right is None else left + right
        class State(TypedDict):
            name: str
            kept: {declared}
        def first(state): return {{"kept": {write} or []}}
        def work(state): return {{"kept": {write}}}
        def report(state):
            kept = state["kept"]
            print({read})
        def idle(state): ...
        def route(state):
            report(state)
            return "__end__"
        inner = StateGraph(State).add_node(report).add_edge(START, "report").compile()
        routed = StateGraph(State).add_node(idle).add_edge(START, "idle")
        routed = routed.add_conditional_edges("idle", route).compile()
        graph = StateGraph(State).add_sequence([first, work, ("wait", idle), ("end", {reader})])
        graph.add_edge(START, "first")
    """


@pytest.mark.parametrize(
    ("held", "read", "found"),
    [
        (["dev"], "[entry['score'] for n, entry in enumerate(kept, 1)]", CRASH),
        (["dev"], "[entry['score'] for entry in kept[-5:]]", CRASH),
        (["dev"], "[entry['score'] for entry in reversed(kept)]", CRASH),
        (["dev"], "[entry['score'] for entry in list(kept)]", CRASH),
        (["dev"], "[entry['score'] for entry in kept[1:]]", UNPROVEN),
        ([{"score": 1}], "', '.join(kept)", CRASH),
        (["dev"], "', '.join(kept)", SAFE),
        (DICT, "[entry['score'] for entry in kept.values()]", CRASH),
        (DICT, "[entry['score'] for name, entry in kept.items()]", CRASH),
        (DICT, "[name.upper() for name, entry in kept.items()]", UNPROVEN),
    ],
)
def test_through_a_view_of_a_plain_key(held, read, found):
    before, after = project("object", "1", "kept"), project("object", NEW, read)
    assert harms(before, after, "wait", {"kept": held}) == found


@pytest.mark.parametrize(
    ("declared", "write", "read", "found"),
    [
        (APPENDS, f"[{NEW}]", "[entry['score'] for entry in kept]", CRASH),
        (APPENDS, f"[{NEW}]", "kept[0]['score']", CRASH),
        (APPENDS, f"[{NEW}]", "kept[-1]['score']", SAFE),
        (APPENDS, f"[{NEW}]", "[e if isinstance(e, str) else e['score'] for e in kept]", SAFE),
        (APPENDS, "state['name'].split()", "kept[3]", SAFE),
        ("Annotated[list, latest]", f"[{NEW}]", "kept[0]['score']", SAFE),
        ("Annotated[list, resettable]", f"[{NEW}]", "kept[0]['score']", CRASH),
        ("Annotated[list, resettable]", "None", "[entry['score'] for entry in kept]", SAFE),
        (UPDATES, f"{{'income': {NEW}}}", "kept['credit']['score']", CRASH),
        (UPDATES, f"{{'income': {NEW}}}", "kept['bureau']", CRASH),
        (UPDATES, f"{{'income': {NEW}}}", "kept['income']['score']", SAFE),
        (UPDATES, f"{{'income': {NEW}}}", "'income' in kept or kept['salary']", SAFE),
        (UPDATES, f"{{'credit': {NEW}}}", "[entry['score'] for entry in kept.values()]", SAFE),
        (UPDATES, f"{{state['name']: {NEW}}}", "[e['score'] for e in kept.values()]", CRASH),
        (UPDATES, f"{{state['name']: {NEW}}}", "kept['bureau']", SAFE),
    ],
)
def test_after_a_reducer_has_added_to_them(declared, write, read, found):
    before, after = project(declared, write, "kept"), project(declared, write, read)
    held = DICT if declared == UPDATES else ["dev"]
    assert harms(before, after, "work", {"kept": held, "name": "ann"}) == found


@pytest.mark.parametrize("reader", ["inner", "routed"])
def test_in_a_subgraph_and_its_router(reader):
    before, after = (project(APPENDS, f"[{NEW}]", r, reader) for r in ("kept", "kept[0]['score']"))
    assert harms(before, after, "work", {"kept": ["dev"]}) == CRASH
    assert harms(before, after, "work", {"kept": []}) == SAFE


def test_in_a_write_that_waits_to_be_committed():
    before, after = (project(APPENDS, f"[{NEW}]", r) for r in ("kept", "kept[0]['score']"))
    done = Task("first", "finished", writes={"kept": ["dev"]}, triggers=frozenset())
    assert harms(before, after, "work", {}, done) == CRASH


def test_a_template_that_is_filled_from_the_state():
    before, after = (project("str", "1", f"'{text}'.format(**state)") for text in ("", "{name}"))
    assert harms(before, after, "wait", {"kept": "a"}) == CRASH
    assert harms(before, after, "wait", {"kept": "a", "name": "ann"}) == SAFE


@pytest.mark.parametrize(
    ("read", "fits", "fails"),
    [
        ("'{score}'.format_map(kept)", {"score": 1}, DICT),
        ("'{score:.2f}'.format(**kept)", {"score": 1}, DICT),
        ("operator.itemgetter('credit', 'score')(kept)", {"score": 1, **DICT}, DICT),
        ("sorted(kept, key=operator.itemgetter('score'))", [{"score": 1}], [DICT]),
        ("list(map(operator.itemgetter('score'), kept))", [{"score": 1}], [DICT]),
        ("operator.attrgetter('real.imag')(kept)", 1, DICT),
        ("[name for name, score in kept]", [["a", 1]], [["a", 1, 2]]),
    ],
)
def test_read_without_a_subscript(read, fits, fails):
    before, after = project("object", "1", "kept"), project("object", NEW, read)
    assert harms(before, after, "wait", {"kept": fails}) == CRASH
    assert harms(before, after, "wait", {"kept": fits}) <= UNPROVEN


@pytest.mark.parametrize(
    ("node", "held", "found"),
    [
        ("work", [DICT], {"channel-changed crash"}),
        ("work", HIDDEN, {"channel-changed crash?"}),
        ("work", [{"score": 2}], SAFE),
        ("wait", [DICT], SAFE),
    ],
)
def test_in_the_reducer_itself(node, held, found):
    upsert = "Annotated[list, lambda old, new: list({e['score']: e for e in old + new}.values())]"
    before, after = (project(declared, f"[{NEW}]", "kept") for declared in (APPENDS, upsert))
    assert harms(before, after, node, {"kept": held}) == found


@pytest.mark.parametrize(
    ("old", "saved", "new", "read"),
    [
        ("1, 2", [1, 2], "1, 2, 3", "a, b, c = quote"),
        ("1, 2, 3", [1, 2, 3], "1, 2", "a, b = quote"),
        ("{'a': {'b': 1}}", {"a": {"b": 1}}, "{'a': {'c': 1}}", "quote['a']['c']"),
    ],
)
def test_in_a_saved_result(old, saved, new, read):
    code = """
        from langgraph.func import task
        @task
        def price(): return {}
        def sell(state):
            quote = price().result()
            interrupt("Accept?")
            {}
        graph = StateGraph(dict).add_node(sell).add_edge(START, "sell")
    """
    calls = {0: Task("", "finished", result=saved, answers=(), calls={}, subgraphs={})}
    paused = Task("sell", "paused", answers=(), calls=calls, subgraphs={})
    found = harms(code.format(old, "pass"), code.format(new, read), paused, {})
    assert found == {"call-moved crash"}
