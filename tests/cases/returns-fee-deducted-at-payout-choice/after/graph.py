from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, interrupt

import shop
from models import Grade, ReturnState

REFUND_SHARE = {Grade.NEW: 1.0, Grade.OPENED: 0.8, Grade.DAMAGED: 0.5}
LABEL_FEE = 4.5
SUPERVISOR_ABOVE = 150


def open_return(state: ReturnState):
    shop.send_label(state.order_id)
    return {"lines": shop.order_lines(state.order_id, state.skus), "grades": None}


def await_parcel(state: ReturnState):
    interrupt({"ask": "Has the parcel arrived?", "order": state.order_id})
    return {}


def fan_out(state: ReturnState):
    return [Send("inspect", {"sku": line.sku, "quantity": line.quantity}) for line in state.lines]


def inspect(job: dict):
    grade = Grade(interrupt({"ask": "Grade the item", "sku": job["sku"]}))
    if grade is Grade.NEW:
        shop.restock(job["sku"], job["quantity"])
    return {"grades": {job["sku"]: grade}}


def total_up(state: ReturnState):
    total = 0.0
    for line in state.lines:
        total += line.price * line.quantity * REFUND_SHARE[state.grades[line.sku]]
    return {"refund": round(total, 2)}


def choose_payout(state: ReturnState):
    payout = interrupt({"ask": "Card or store credit?", "order": state.order_id})
    fee = LABEL_FEE if payout == "card" else 0
    return {"payout": payout, "refund": state.refund - fee}


def make_settle(pay):
    def settle(state: ReturnState):
        if state.refund > SUPERVISOR_ABOVE:
            if interrupt({"ask": "Supervisor: release refund?", "order": state.order_id}) != "yes":
                return {}
        pay(state.order_id, state.refund, state.payout)
        return {"returns_made": state.returns_made + 1}

    return settle


graph = (
    StateGraph(ReturnState)
    .add_node(open_return)
    .add_node(await_parcel)
    .add_node(inspect)
    .add_node(total_up)
    .add_node(choose_payout)
    .add_node("settle", make_settle(shop.pay))
    .add_edge(START, "open_return")
    .add_edge("open_return", "await_parcel")
    .add_conditional_edges("await_parcel", fan_out, ["inspect"])
    .add_edge("inspect", "total_up")
    .add_edge("total_up", "choose_payout")
    .add_edge("choose_payout", "settle")
    .add_edge("settle", END)
    .compile()
)
