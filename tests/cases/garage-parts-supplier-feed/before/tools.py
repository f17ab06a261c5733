import json

from langchain_core.tools import tool

CATALOGUE = {"brakes": ("BR-220", 84), "wipers": ("WP-018", 19)}


@tool
def find_part(part: str) -> str:
    """Find the article number and price of a part."""
    sku, price = CATALOGUE[part]
    return json.dumps({"part": part, "sku": sku, "price": price})


@tool
def order_part(part: str) -> str:
    """Order a part that was found earlier in this conversation."""
    return "ordered"


@tool
def book_ramp(day: str) -> str:
    """Reserve a ramp."""
    print(f"ramp reserved on {day}")
    return "reserved"


TOOLS = {t.name: t for t in (find_part, order_part, book_ramp)}
