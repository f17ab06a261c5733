from typing import Literal

from langgraph.types import Command, interrupt

import catalogue
import policy
from schema import Grade, Return


class ReturnsDesk:
    def __init__(self, payments, warehouse):
        self.payments = payments
        self.warehouse = warehouse

    def authorise(self, state: Return) -> Command[Literal["inspect", "__end__"]]:
        if not catalogue.returnable(state["sku"]):
            print(f"return declined for {state['rma']}")
            return Command(goto="__end__")
        print(f"return label issued for {state['rma']}")
        return Command(goto="inspect")

    def inspect(self, state: Return) -> Command[Literal["supervise", "refund"]]:
        condition = interrupt(f"Condition of {state['rma']}?")
        grade = Grade[condition.upper()].value
        update = {"grade": grade, "location": policy.location_for(state["sku"], grade)}
        costly = state["price"] > policy.SUPERVISOR_ABOVE
        return Command(update=update, goto="supervise" if costly else "refund")

    def supervise(self, state: Return) -> Command[Literal["refund", "shelve"]]:
        if interrupt(f"Supervisor: refund {state['rma']}?") == "yes":
            return Command(goto="refund")
        print(f"refund refused for {state['rma']}")
        return Command(goto="shelve")

    def refund(self, state: Return) -> Command[Literal["shelve"]]:
        self.payments.refund(state["rma"], policy.refund_due(state["price"], state["grade"]))
        return Command(goto="shelve")

    def shelve(self, state: Return) -> dict:
        interrupt(f"Scan the tote for {state['rma']}")
        self.warehouse.put_away(state["sku"], state["location"])
        return {}
