from langgraph.func import entrypoint
from langgraph.types import interrupt


@entrypoint()
def cart(item, *, previous=None):
    saved = previous or {"lines": []}
    interrupt("Add it?")
    print("holding", len(saved["lines"]))
    return entrypoint.final(value=item, save={"lines": [*saved["lines"], item]})
