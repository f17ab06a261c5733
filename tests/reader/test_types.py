"""What the reader says of the classes that state can hold."""

from lgcompat_rules.model.schema import Type
from tests.reader.support import graph_of

MODELS = """
    from dataclasses import dataclass, field
    from enum import Enum
    from pydantic import AliasChoices, BaseModel, Field
    class Level(str, Enum):
        LOW = "low"
    @dataclass
    class Line:
        level: Level
        tags: list[str] = field(default_factory=list)
    class Order(BaseModel, extra="forbid"):
        lines: "list[Line]"
        total: int | None = Field(3, ge=0, validation_alias=AliasChoices("total", "sum"))
        _cache: dict = {}
"""


def test_stored_classes_have_their_module_fields_and_constraints():
    code = """
        from shop.models import Order
        class Full(TypedDict):
            order: Order
        graph = StateGraph(Full)
    """
    graph = graph_of(code, {"src/shop/models.py": MODELS})
    assert graph.shape.keys["order"].type == Type("class", ref="shop.models:Order")
    order, line, level = (graph.classes[f"shop.models:{n}"] for n in ("Order", "Line", "Level"))
    lines, total = order.fields
    assert (order.kind, order.extra) == ("pydantic", "forbid")
    assert lines.required and lines.type == Type("list", (Type("class", ref="shop.models:Line"),))
    assert total.type == Type("union", (Type("int", limits=(("ge", 0),)), Type("none")))
    assert (total.required, total.default, total.aliases) == (False, 3, ("total", "sum"))
    assert [(f.name, f.required) for f in line.fields] == [("level", True), ("tags", False)]
    assert (level.members, level.scalar) == ((("LOW", "low"),), True)


def test_reducers_are_named_alike_however_they_are_imported():
    code = """
        import operator as op
        from langgraph.graph.message import add_messages as merge
        class Full(MessagesState):
            drafts: Annotated[list, merge]
            log: Annotated[list, op.add]
        graph = StateGraph(Full)
    """
    keys = graph_of(code).shape.keys
    assert keys["drafts"].reducer == keys["messages"].reducer
    assert keys["log"].reducer == "operator.add"
