from typing import TypedDict

from langgraph.graph import START, StateGraph


class Setup(TypedDict, total=False):
    person: str
    laptop: str
    note: str


def make(*, pause):
    def purchase(s):
        print("ordered")
        return {"laptop": "x1", "note": "n"}

    def image(s):
        print("imaged", s["laptop"])

    def ship(s):
        print("shipped")

    b = StateGraph(Setup)
    b.add_sequence([purchase, image, ship])
    b.set_entry_point("purchase")
    return b.compile(interrupt_before=pause)
