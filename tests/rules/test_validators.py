"""A new validator is followed on each thread's values, and is doubt where it cannot be."""

import pytest

from lgcompat_rules.model.thread import Frame
from lgcompat_rules.simulate.lens import Lens
from lgcompat_rules.simulate.validators import passes
from lgcompat_rules.simulate.values import STATE, stored
from tests.reader.bodies.reading import PRELUDE, reading_of


@pytest.mark.parametrize(
    ("mode", "code", "verdict"),
    [
        ("after", "assert value.startswith('A'), 'not an order'", True),
        ("after", "assert value.startswith('B'), 'not an order'", False),
        ("after", "return value.strip()", True),
        ("after", "uuid.UUID(value)", False),
        ("after", "value.index('B')", False),
        ("after", "assert re.match('B', value)", False),
        ("after", "assert re.match('A', value)", True),
        ("after", "ipaddress.ip_address(value)", None),
        ("before", "return value", True),
        ("wrap", "return value", None),
    ],
)
def test_a_field_validator(mode, code, verdict):
    source = f"""
        import ipaddress, re, uuid
        from pydantic import BaseModel, field_validator
        class State(BaseModel):
            order: str
            @field_validator("order", mode="{mode}")
            @classmethod
            def check(cls, value):
                {code}
        graph = StateGraph(State)
    """
    validators = reading_of({"graph.py": PRELUDE}, source).classes["graph:State"].validators
    assert (
        passes(validators, stored((STATE, "order"), lambda _: "A-17"), Lens(Frame({}))) is verdict
    )
