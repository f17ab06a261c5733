from functools import partial
from typing import Literal

from langgraph.graph import END, StateGraph
from langgraph.types import Command, interrupt
from typing_extensions import TypedDict

from orders.util import audited, confirmed, timed


class Order(TypedDict, total=False):
    sku: str
    qty: int
    address: str
    coupon: str
    signoffs: list[str]


@timed
def validate(state: Order) -> Command[Literal["ask_address", "manager"]]:
    print(f"validated {state['sku']}")
    if not state.get("address"):
        return Command(goto="ask_address")
    return Command(goto="manager")


@timed
def ask_address(state: Order) -> Command[Literal["manager"]]:
    while True:
        answer = interrupt("Delivery address?")
        if isinstance(answer, str) and len(answer) > 2:
            break
    return Command(update={"address": answer}, goto="manager")


def signoff(role, then):
    def node(state: Order):
        ok = interrupt(f"{role} approves {state['sku']}?")
        if ok != "yes":
            return Command(goto=END)
        return Command(goto=then, update={"signoffs": [*state.get("signoffs", []), role]})

    return node


@confirmed
def ship(state: Order, *, carrier: str):
    interrupt(f"Hand over to {carrier}?")
    print(f"shipped to {state['address']}")
    return Command(goto="invoice")


@audited("invoice")
def invoice(state: Order):
    print(f"invoiced {state['qty']}")
    return Command(goto=END)


graph = (
    StateGraph(Order)
    .add_node(validate)
    .add_node(ask_address)
    .add_node("manager", signoff("manager", "finance"))
    .add_node("finance", signoff("finance", "ship"))
    .add_node("ship", partial(ship, carrier="DHL"))
    .add_node(invoice)
    .set_entry_point("validate")
    .compile()
)
