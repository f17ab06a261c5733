"""The table of operations against CPython: source that is lowered and simulated, or just run."""

import datetime
import decimal
import json
import random
import re

import pytest

from lgcompat_rules.model.thread import HIDDEN, Frame
from lgcompat_rules.simulate import operations
from lgcompat_rules.simulate.access import Setting
from lgcompat_rules.simulate.data import UNPROVEN
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.lifting import data_of
from lgcompat_rules.simulate.run import Run
from lgcompat_rules.simulate.values import STATE, OneOf, ThreadData, record, stored
from tests.reader.bodies.reading import PRELUDE, reading_of

MODULES = {module.__name__: module for module in (datetime, decimal, json, re)}
FORMS = {
    "a {} b": "+ - * / // % == != < <= > >= | & in and or",
    "{}(a)": "len str repr int float abs round sum min max sorted any",
    "a.{}()": "lower strip split isdigit isoformat is_integer",
    "a.{}(b)": "get startswith join count index split strftime",
}
EXPRESSIONS = [
    *(form.format(name) for form, names in FORMS.items() for name in names.split()),
    *["a[b]", "a[0]", "a[-1]", "a['k']", "a[1:]", "not a", "-a", "a is None", "a.year"],
    *["f'{a}'", "f'{a:.2f} {b!r}'", "'{} of {n:>4}'.format(a, n=b)", "'%s' % a", "round(a, 2)"],
    *["[x for x in a]", "[x * 2 for x in a if x]", "sum(x['k'] for x in a)", "a if b else 0"],
    *["list(a.values())", "max(a, key=len)", "sorted(a, key=str)", "[*a, b]"],
    *["isinstance(a, (int, str))", "isinstance(a, dict)", "json.loads(a)", "json.dumps(a)"],
    *["decimal.Decimal(a) * 100", "datetime.date.fromisoformat(a)", "re.findall('[a-z]+', a)"],
]
SCALARS = [None, True, 0, 1, -3, 1900, 19.5, "", "k", "7", " Ab c", "2026-01-02", '{"k": 1}']
SCALARS += [decimal.Decimal("2.50"), datetime.date(2026, 1, 2), datetime.timedelta(days=2)]


def some_value(dice, depth=2):
    if not depth or dice.random() < 0.6:
        return dice.choice(SCALARS)
    items = [some_value(dice, depth - 1) for _ in range(dice.randrange(4))]
    return items if dice.random() < 0.5 else dict(zip("kxy", items, strict=False))


def by_cpython(expression, values):
    try:
        return "value", eval(expression, MODULES | values)
    except Exception as error:
        return "error", type(error).__name__


def simulated(body, values):
    """None where it is unproven."""
    frame = Frame((), values)
    state = {k: stored((STATE, k), lambda frame, k=k: frame.values[k]) for k in values}
    run = Run(Lens(frame), Setting(watched=None)).of(body, record(state, path=(STATE,)))
    if run.failures:
        return "error", run.failures[0].error
    (result, _), *others = run.returns
    data = UNPROVEN if others or isinstance(result, OneOf) else data_of(result, ThreadData(frame))
    return None if operations.is_gap(data) else ("value", data)


@pytest.fixture(scope="module")
def bodies():
    lines = [f"import {', '.join(MODULES)}", "graph = StateGraph(dict)"]
    for number, expression in enumerate(EXPRESSIONS):
        lines += [f"def n{number}(s):", "    a, b = s['a'], s['b']", f"    return {expression}"]
        lines += [f"graph.add_node(n{number})"]
    (graph,) = reading_of({"graph.py": PRELUDE}, "\n".join(lines)).graphs.values()
    return {text: graph.shape.nodes[f"n{n}"].body for n, text in enumerate(EXPRESSIONS)}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_what_is_computed_is_what_cpython_gives(expression, bodies):
    dice, computed = random.Random(expression), 0
    for _ in range(60):
        values = {"a": some_value(dice), "b": some_value(dice)}
        if found := simulated(bodies[expression], values):
            assert found == by_cpython(expression, values), values
            computed += 1
    assert computed >= 40


@pytest.mark.parametrize(
    ("operation", "operands"),
    [
        ("*", ("x" * 1000, 10**9)),
        ("Power", (10, 10**9)),
        (".ljust", ("x", 10**9)),
        ("format!", (1, "999999999")),
        ("%", ("%999999999d", 1)),
        (".format", ("{0.__class__}", 1)),
        ("re.match", ("(a+)+$", "a" * 50 + "!")),
        ("range", (10**9,)),
        ("attribute", ("x", "__class__")),
        ("os.system", ("true",)),
        ("str", (object(),)),
    ],
)
def test_what_is_not_listed_or_could_take_long_is_unproven(operation, operands):
    assert operations.apply(operation, *operands) is UNPROVEN


def test_a_hidden_operand_gives_a_hidden_result():
    assert operations.apply("+", 1, HIDDEN) is HIDDEN
