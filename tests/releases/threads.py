"""Threads of the project's graphs, and what takes their steps under whichever release is installed.

Run as a script, with the project on the path: it reads a job and prints each thread's outcome.
"""

import importlib
import json
import sys


def say(text):
    return "input", {"messages": [["user", text]]}


def order(route, *items):
    return "input", {"route": route, "items": items}


def write(*writers):
    return "input", {"writers": writers}


def decide(decision):
    return "bare", {"decisions": [{"type": decision}]}


# By thread: its graph, the steps before a deploy, and last the step after it. An answer is `bare`,
# goes `by id` to each open question that has the word, or is sent `from` the paused checkpoint.
BARE, BY_ID = ("bare", "yes"), ("by id", "")
THREADS = {
    "chatting": ("chat", say("hello"), say("again")),
    "holds-model": ("chat", say("model"), say("again")),
    "holds-time": ("chat", say("time"), say("again")),
    "holds-prompt": ("chat", say("prompt"), say("again")),
    "holds-number": ("chat", say("number"), say("again")),
    "finished": ("orders", order("stock"), order("stock")),
    "asked": ("orders", order("ask"), BARE),
    "answered-once": ("orders", order("ask_twice"), ("bare", "40"), BARE),
    "answered-by-id": ("orders", order("ask_twice"), ("by id", "much"), BY_ID),
    "asked-past-edge": ("orders", order("intake"), BARE),
    "answered-past-edge": ("orders", order("intake"), ("bare", "40"), BARE),
    "answered-at-start": ("orders", order("quick"), ("bare", "40"), BARE),
    "sent": ("orders", order("items", "mug"), BARE),
    "two-open": ("orders", order("items", "mug", "pen"), BARE),
    "two-open-by-id": ("orders", order("items", "mug", "pen"), BY_ID),
    "one-of-two-left": ("orders", order("items", "mug", "pen"), ("by id", "mug"), BARE),
    "two-open-one-begun": ("orders", order("items", "vase", "pen"), ("by id", "vase"), BARE),
    "half-joined": ("orders", order("both"), BARE),
    "at-breakpoint": ("orders", order("prepare"), ("input", None)),
    "after-task": ("orders", order("pay"), BARE),
    "in-subgraph": ("orders", order("legal"), BARE),
    "in-subgraph-by-checkpoint": ("orders", order("legal"), ("from", "yes")),
    "keeps-books": ("orders", order("account"), order("account"), order("account")),
    "one-writer": ("journal", write("a"), write("b")),
    "six-writers": ("journal", write(*"abcdef"), write("a")),
    "overwriting": ("journal", write("reset", "review"), BARE),
    "reviewing": ("journal", write("review"), BARE),
    "agent-chatting": ("agent", say("hello"), say("again")),
    "to-be-approved": ("agent", say("refund"), decide("approve")),
    "to-be-rejected": ("agent", say("refund"), decide("reject")),
    "deep-agent": ("teams:deep", say("refund"), decide("approve")),
    "supervised": ("teams:supervisor", say("hello"), say("again")),
    "in-swarm": ("teams:swarm", say("refund"), decide("approve")),
}


def take(graph, thread, step, before):
    """`before` is the outcome of the step before, whose ids are those that a client would hold."""
    kind, given = step
    config = {"configurable": {"thread_id": thread}}
    if kind == "by id":
        given = {id: f"yes to {text}" for id, text in before["ids"].items() if given in text}
    if kind == "from":
        config["configurable"] |= {"checkpoint_id": before["checkpoint"], "checkpoint_ns": ""}
    if kind != "input":
        given = importlib.import_module("langgraph.types").Command(resume=given or "yes")
    effects = importlib.import_module("storage").EFFECTS
    effects.clear()
    graph.invoke(given, config)
    state = graph.get_state({"configurable": {"thread_id": thread}})
    asked = [question for task in state.tasks for question in getattr(task, "interrupts", ())]
    ids = {getattr(q, "id", None) or getattr(q, "interrupt_id", ""): str(q.value) for q in asked}
    values = json.dumps(state.values, sort_keys=True, default=_shown)
    return {
        "seen": [values, sorted(state.next), sorted(effects)],
        "ids": {id: text for id, text in ids.items() if id},
        "checkpoint": state.config["configurable"]["checkpoint_id"],
    }


def _shown(value):
    return [type(value).__name__, getattr(value, "content", None)]


def run(threads, seeding, setup):
    """`threads` has each one's latest outcome. One that this release cannot seed is left out."""
    saver = importlib.import_module("storage").saver
    outcomes = {}
    for thread, outcome in threads.items():
        name, *steps = THREADS[thread]
        try:
            if setup and hasattr(saver, "setup"):
                saver.setup()
            module, _, factory = name.partition(":")
            found = importlib.import_module(module)
            graph = getattr(found, factory)() if factory else found.graph
            for step in steps[:-1] if seeding else steps[-1:]:
                outcome = take(graph, thread, step, outcome)
            outcomes[thread] = outcome
        except Exception as error:
            if not seeding:
                outcomes[thread] = {"seen": f"{type(error).__name__}: {str(error)[:80]}"}
    return outcomes


if __name__ == "__main__":
    print(json.dumps(run(**json.load(sys.stdin))))
