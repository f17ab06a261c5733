import operator
from typing import Annotated, TypedDict

from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt
from storage import EFFECTS, saver


class Order(TypedDict, total=False):
    route: str
    items: list[str]
    log: Annotated[list[str], operator.add]


def route(state):
    if state["route"] == "items":
        return [Send("pack", {"item": item}) for item in state["items"]]
    if state["route"] == "both":
        return ["stock", "ask"]
    return state["route"]


def ask(state):
    return {"log": [interrupt("Approve?")]}


def ask_twice(state):
    return {"log": [interrupt("How much?"), interrupt("Sure?")]}


def pack(line):
    answers = [interrupt(f"Wrap {line['item']}?")]
    if line["item"] == "vase":
        answers.append(interrupt("Insure the vase?"))
    return {"log": answers}


def stock(state):
    EFFECTS.append("stock")
    return {"log": ["stock"]}


def prepare(state):
    EFFECTS.append("prepare")
    return {"log": ["prepare"]}


def ship(state):
    return {"log": ["ship"]}


@task
def charge():
    EFFECTS.append("charge")
    return "charged"


def pay(state):
    return {"log": [charge().result(), interrupt("Receipt?")]}


legal = StateGraph(Order)
legal.add_node("draft", prepare)
legal.add_node("sign", ask)
legal.add_edge(START, "draft")
legal.add_edge("draft", "sign")

quick = StateGraph(Order)
quick.add_node("first", ask_twice)
quick.add_edge(START, "first")

ledger = StateGraph(Order)
ledger.add_node("enter", ship)
ledger.add_edge(START, "enter")
books = ledger.compile(checkpointer=saver)


def account(state, config):
    own = {"configurable": {"thread_id": config["configurable"]["thread_id"] + "-books"}}
    return {"log": [f"{len(books.invoke({'log': []}, own)['log'])} entries"]}


builder = StateGraph(Order)
builder.add_node("ask", ask)
builder.add_node("ask_twice", ask_twice)
builder.add_node("intake", prepare)
builder.add_node("confirm", ask_twice)
builder.add_node("quick", quick.compile())
builder.add_node("pack", pack)
builder.add_node("stock", stock)
builder.add_node("prepare", prepare)
builder.add_node("ship", ship)
builder.add_node("close", ship)
builder.add_node("pay", pay)
builder.add_node("account", account)
builder.add_node("legal", legal.compile())
builder.add_conditional_edges(START, route)
builder.add_edge("intake", "confirm")
builder.add_edge(["stock", "ask"], "close")
builder.add_edge("prepare", "ship")
graph = builder.compile(checkpointer=saver, interrupt_before=["ship"])
