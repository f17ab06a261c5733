# A small project for each rule, from which rules_page.py takes the message that docs/rules.md shows.
#
#   code      graph.py, after the prelude. `$0` stands for the rule's own example, as it is before or
#             after the change, and `$1` and `$2` for its paragraphs. Lines that start with `-` or
#             `+` belong to one side.
#   files     other files, written in the same way
#   example   a diff to use in place of the rule's own
#   thread    an input. A real thread is started on it, for a rule that says nothing without one
#   seed      the code that starts that thread, if it is older than base
#   rehearse  check with a rehearsal

prelude: |
  import operator, os, sqlite3, time
  from typing import Annotated, TypedDict

  from langchain.agents import create_agent
  from langchain.agents.middleware import HumanInTheLoopMiddleware
  from langgraph.func import entrypoint, task
  from langgraph.graph import START, MessagesState, StateGraph
  from langgraph.types import Send, interrupt
  from pydantic import BaseModel, Field

  class State(TypedDict, total=False):
      order: str
      total: float
      approved: bool
      ledger: str

  def chain(state, **nodes):
      builder, last = StateGraph(state), START
      for name, node in nodes.items():
          builder.add_node(name, node)
          builder.add_edge(last, name)
          last = name
      return builder

  def review(state):
      return {"approved": interrupt("Approve?") == "yes"}

  def work(state):
      print("working")

  def restart_server(name: str):
      """Restart a server."""
      print("restarting", name)

  def delete_volume(name: str):
      """Delete a volume."""
      print("deleting", name)

  model = "openai:gpt-5"

graph-removed:
  code: graph = chain(State, review=review).compile()
  files:
    langgraph.json: |
      {
      $0
      }

node-removed:
  example: |-
    -builder.add_node("review", review)
    -builder.add_edge(START, "review")
    -builder.add_edge("review", "pay")
    +builder.add_node("manager_review", review)
    +builder.add_edge(START, "manager_review")
    +builder.add_edge("manager_review", "pay")
  code: |
    builder = StateGraph(State)
    builder.add_node("pay", work)
    $0
    graph = builder.compile()

node-doubled:
  example: |2-
     builder.add_node("report", report)
    +builder.add_node("summary", report)
    -builder.add_edge("scan", "report")
    -builder.add_edge("review", "report")
    +builder.add_edge("scan", "summary")
    +builder.add_edge("review", "summary")
  code: |
    report = work
    builder = chain(State, scan=work).add_node("review", review).add_edge(START, "review")
    $0
    graph = builder.compile()

defer-changed:
  code: |
    sign = work
    builder = chain(State, review=review)
    $0
    builder.add_edge("review", "sign")
    graph = builder.compile()

join-changed:
  code: |
    builder = chain(State, credit=work).add_node("legal", review).add_edge(START, "legal")
    builder.add_node("sign", work)
    $0
    graph = builder.compile()

breakpoint-loop:
  code: |
    $1
    builder = chain(State, draft=work, publish=work)
    $2

route-changed:
  example: |-
    -builder.add_edge(START, "review")
    -builder.add_edge("review", "confirm")
    -builder.add_edge("confirm", "pay")
    +builder.add_edge(START, "confirm")
    +builder.add_edge("confirm", "review")
    +builder.add_edge("review", "pay")
  code: |
    def confirm(state):
        print("confirming")
    builder = StateGraph(State).add_node(review).add_node(confirm).add_node("pay", work)
    $0
    graph = builder.compile()

key-removed:
  code: |
    $0
    graph = chain(State, review=review).compile()

key-missing:
  code: |
    from accounts import post
    $0
        return {}
    graph = chain(State, review=review, confirm=lambda _: interrupt("Pay?"), pay=pay).compile()

schema-tightened:
  example: |2-
     class State(BaseModel):
    -    amount: float
    +    amount: float = Field(le=500)
  code: |
    $0
    graph = chain(State, review=review).compile()

default-changed:
  code: |
    $0
    def pay(state):
        print(state.currency)
    graph = chain(State, review=review, pay=pay).compile()
  thread: {}

channel-changed:
  code: |
    $0
    graph = chain(State, review=review).compile()

class-changed:
  example: |-
    -from models import Address   # models.py is now schemas.py
    +from schemas import Address
  code: |
    $0
    class State(TypedDict):
        address: Address
    graph = chain(State, review=review).compile()
  files:
    models.py: |
      -from pydantic import BaseModel
      -class Address(BaseModel):
      -    city: str
    schemas.py: |
      +from pydantic import BaseModel
      +class Address(BaseModel):
      +    city: str

send-changed:
  code: |
    from bank import transfer
    $0
    def split(state):
    -    return [Send("pay", {"invoice": state["order"]})]
    +    return [Send("pay", {"invoice_id": state["order"]})]
    graph = StateGraph(State).add_node(pay).add_conditional_edges(START, split).compile()

interrupt-moved:
  code: |
    def book(state):
        $0
        print(day, hour)
    graph = chain(State, book=book).compile()

question-changed:
  code: |
    def review(state):
        $0
        return {"approved": approved}
    graph = chain(State, review=review).compile()
  thread: {order: A-17}

answer-changed:
  code: |
    def review(state):
        $0
        return {"approved": approved}
    graph = chain(State, review=review).compile()

call-moved:
  code: |
    @task
    def tidy(guest):
        return guest.strip()
    @task
    def charge_deposit(guest):
        print("charging", guest)
    @entrypoint()
    def booking(guest):
        $0
    graph = booking

entrypoint-renamed:
  example: |2-
     @entrypoint()
    -def booking(request):
    +def book_stay(request):
         interrupt("Are the dates right?")
  code: $0
  files:
    langgraph.json: |
      -{"graphs": {"app": "./graph.py:booking"}}
      +{"graphs": {"app": "./graph.py:book_stay"}}

replay-unstable:
  code: |
    $0
    graph = booking
  thread: {hold_until: 0}

tool-removed:
  code: |
    $0
    graph = agent

approval-changed:
  code: |
    approvals = (
        $0
    )
    graph = create_agent(model, tools=[restart_server, delete_volume], middleware=[approvals])

release-changed:
  code: graph = chain(State, review=review).compile()
  files:
    requirements.txt: $0

release-untested:
  code: graph = create_agent(model, tools=[restart_server])
  files:
    requirements.txt: $0

database-mismatch:
  code: |
    from langgraph.checkpoint.postgres import PostgresSaver, ShallowPostgresSaver
    from database import pool
    $0
    graph = chain(State, review=review).compile(checkpointer=saver)

serializer-changed:
  code: |
    from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
    from langgraph.checkpoint.sqlite import SqliteSaver
    $0
    saver = SqliteSaver(sqlite3.connect("threads.db"), serde=serde)
    graph = chain(State, review=review).compile(checkpointer=saver)

provider-changed:
  code: |
    from langchain.chat_models import init_chat_model
    $0
    graph = create_agent(model)

namespace-changed:
  code: |
    def recall(state, store):
        user_id = state["order"]
        $0
    graph = chain(State, recall=recall).compile()

option-changed:
  code: |
    from deepagents import create_deep_agent
    from deepagents.backends import StateBackend, StoreBackend
    $0
    graph = agent

value-unproven:
  code: |
    def charge(amount):
        print(amount)
    $0
    graph = chain(State, quote=quote, review=review, pay=pay).compile()
  thread: {order: A-17}

rehearsal-failed:
  example: |2-
     def quote(state):
    -    return {"total": 19.0}
    +    return {"total": 1900}  # cents

     def pay(state):
    -    print("paying", state["total"])
    +    print("paying", state["total"] / 100)
  code: |
    $0
    graph = chain(State, quote=quote, review=review, pay=pay).compile()
  thread: {order: A-17}
  rehearse: true

rehearsal-differs:
  example: |2-
     def pay(state):
         print("paying", state["order"])
    +    print("sending a receipt for", state["order"])
  code: |
    $0
    graph = chain(State, review=review, pay=pay).compile()
  thread: {order: A-17}
  rehearse: true

unresolved:
  code: |
    from database import load_steps
    run_step = review
    builder = chain(State, begin=work)
    $0
    graph = builder.compile()

already-stranded:
  seed: graph = chain(State, begin=work, review=review).compile()
  code: |
    -graph = chain(State, begin=work, pay=work).compile()
    +graph = chain(State, begin=work).compile()
  thread: {order: A-17}

one-way:
  example: |-
    -class Address(BaseModel):
    -    city: str
    +from schemas import Address  # old threads load, but new ones store `schemas.Address`
  code: |
    $0
    class State(TypedDict):
        address: Address
    graph = chain(State, review=review).compile()
  files:
    schemas.py: |
      +from pydantic import BaseModel
      +class Address(BaseModel):
      +    city: str

removal-announced:
  code: |
    builder = chain(State, manager_review=review)
    $0
    graph = builder.compile()

deprecated-use:
  code: |
    builder = chain(State, manager_review=review, appeal=work)
    $0
    graph = builder.compile()

removed-early:
  code: |
    builder = chain(State, manager_review=review)
    $0
    graph = builder.compile()

can-go:
  example: |2-
     # Nothing leads here any more, and no thread waits here:
     builder.add_node("review", review)  # lgcompat: deprecated since=2024-03-01 use=manager_review
  code: |
    -builder = chain(State, manager_review=review, pay=work)
    +builder = chain(State, manager_review=review)
    $0
    graph = builder.compile()
  thread: {order: A-17}
