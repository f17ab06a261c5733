from langgraph.func import entrypoint
from langgraph.types import interrupt


@entrypoint()
def cart(item, *, previous=None):
    saved = previous or {"items": []}
    interrupt("Add it?")
    print("holding", len(saved["items"]))
    return entrypoint.final(value=item, save={"items": [*saved["items"], item]})
