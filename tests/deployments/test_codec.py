"""Values as LangGraph's serializer writes them, and bytes that it never would."""

import collections
import dataclasses
import datetime
import decimal
import enum
import json
import sys
import uuid

import ormsgpack
import pydantic
import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from lgcompat.deployments import layout, limits
from lgcompat.deployments.checkpoints.codec import Blob, Undecodable, decode
from lgcompat_rules.model.thread import Instance


class Size(enum.Enum):
    LARGE = "large"


@dataclasses.dataclass
class Item:
    size: Size


class Order(pydantic.BaseModel):
    total: int


def stored(value):
    return Blob(*JsonPlusSerializer().dumps_typed(value))


def extension(*parts, code=layout.ONE_ARGUMENT):
    return ormsgpack.Ext(code, ormsgpack.packb(parts))


def packed(value):
    return Blob("msgpack", ormsgpack.packb(value))


@pytest.mark.parametrize(
    "value",
    [
        None,
        b"\xff",
        {"text": "é", "numbers": [1, -2.5, True], 7: None, (1, (2, 3)): "a tuple as a key"},
        uuid.UUID(int=1),
        decimal.Decimal("9.99"),
        datetime.datetime(2026, 1, 2, 3, tzinfo=datetime.UTC),
        datetime.date(2026, 1, 2),
        datetime.time(3, 4),
        datetime.timedelta(days=1, seconds=2),
    ],
)
def test_builtins_and_the_standard_library_come_back_as_they_were(value):
    assert decode(stored(value)) == value


@pytest.mark.parametrize(
    "value",
    [
        *(kind([1]) for kind in (set, frozenset, tuple, collections.deque, bytearray)),
        {(1, 2)},
        {frozenset("a"), datetime.date(2026, 1, 2)},
        datetime.time(3, 4, tzinfo=datetime.UTC),
        datetime.timezone(datetime.timedelta(hours=2), "EET"),
    ],
)
def test_a_value_is_of_the_kind_that_langgraph_loads(value):
    loaded, decoded = JsonPlusSerializer().loads_typed(stored(value)), decode(stored(value))
    assert (type(decoded), decoded) == (type(loaded), loaded)


def test_a_set_can_hold_objects():
    assert decode(stored({Size.LARGE})) == {Instance(f"{__name__}:Size", "large")}


def test_objects_keep_the_name_of_their_class():
    assert decode(stored([Item(Size.LARGE), Order(total=3)])) == [
        Instance(f"{__name__}:Item", {"size": Instance(f"{__name__}:Size", "large")}),
        Instance(f"{__name__}:Order", {"total": 3}),
    ]


def test_objects_of_the_json_serializer():
    data = b'{"lc": 2, "type": "constructor", "id": ["shop", "Order"], "kwargs": {"total": 3}}'
    assert decode(Blob("json", data)) == Instance("shop:Order", {"total": 3})


def test_a_message_of_the_json_serializer():
    data = json.dumps(AIMessage("hello").to_json()).encode()
    message = decode(Blob("json", data))
    assert (message.ref, message.data["content"]) == (f"{AIMessage.__module__}:AIMessage", "hello")


def test_a_module_that_a_value_names_is_not_imported():
    assert decode(packed(extension("this", "s", 1))) == Instance("this:s", 1)
    assert "this" not in sys.modules


def nested_extensions(depth, value=1):
    for _ in range(depth):
        value = extension("shop", "Box", value)
    return value


HOSTILE = {
    "truncated": (Blob("msgpack", stored({"a": "long text"}).data[:-3]), "corrupt"),
    "empty": (Blob("msgpack", b""), "corrupt"),
    "deep": (Blob("msgpack", b"\x91" * 200 + b"\x01"), "nested more than 100 deep"),
    "very deep": (Blob("msgpack", b"\x91" * 1_000_000 + b"\x01"), "nested more than 100 deep"),
    "very deep JSON": (Blob("json", b"[" * 1_000_000), "nested more than 100 deep"),
    "deep objects": (packed(nested_extensions(2000)), "nested more than 100 deep"),
    "a list that claims 4 billion items": (Blob("msgpack", b"\xdd\xff\xff\xff\xff"), "corrupt"),
    "a map that claims 4 billion items": (Blob("msgpack", b"\xdf\xff\xff\xff\xff"), "corrupt"),
    "text that claims 4 GB": (Blob("msgpack", b"\xdb\xff\xff\xff\xff"), "corrupt"),
    "too many items": (packed([0] * (limits.VALUE_ITEMS + 1)), "more than 2,000,000 items"),
    "too much JSON": (Blob("json", b"[" * (limits.VALUE_ITEMS + 1)), "more than 2,000,000 items"),
    "a date that is none": (packed(extension("datetime", "date", [0, 0, 0])), "corrupt"),
    "a class with no name": (packed(extension(1, 2, 3)), "corrupt"),
    "another serializer's": (Blob("protobuf", b"\x08\x01"), "custom serializer"),
}


def test_a_few_megabytes_cannot_unpack_to_gigabytes():
    hundred_maps = b"\x81\x00" * 100 + b"\x00"
    bombs = {
        "2,000,000 items": b"\xdd" + (150_000).to_bytes(4) + hundred_maps * 150_000,
        "32 MiB": ormsgpack.packb(nested_extensions(20, b"x" * 2**24)),
    }
    for reason, data in bombs.items():
        with pytest.raises(Undecodable, match=reason):
            decode(Blob("msgpack", data))
    assert decode(packed([b"\x90" * 2**24])) == [b"\x90" * 2**24]


@pytest.mark.parametrize(("blob", "reason"), HOSTILE.values(), ids=HOSTILE)
def test_hostile_bytes_are_refused_with_the_reason(blob, reason):
    with pytest.raises(Undecodable, match=reason):
        decode(blob)
