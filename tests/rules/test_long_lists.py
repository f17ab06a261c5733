"""Long lists are validated a batch at a time, with the verdict that pydantic gives."""

import pytest
from pydantic import TypeAdapter, ValidationError

from lgcompat_rules.model.schema import Type
from lgcompat_rules.simulate.validation import accepts

AMOUNT = Type("union", (Type("int"), Type("list", (Type("float"),))))
LINES = Type("list", (Type("dict", (Type("str"), AMOUNT)),))


@pytest.mark.parametrize(
    "odd", [{"a": 1}, {"a": "7"}, {"a": "x"}, {"a": None}, {1: 1}, {"a": [1]}, {"a": ["x"]}, []]
)
def test_one_odd_item_among_thousands_decides(odd):
    lines = [{"a": 1, "b": [2.5]}] * 1_500 + [odd] + [{"a": 1}] * 700
    try:
        valid = bool(TypeAdapter(list[dict[str, int | list[float]]]).validate_python(lines))
    except ValidationError:
        valid = False
    assert accepts(LINES, lines, {}) is valid
