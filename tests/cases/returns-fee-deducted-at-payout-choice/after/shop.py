"""The shop's back office (sandbox)."""

import os

from models import Line

ORDERS = {
    "o-100": {"MUG": (12.0, 1), "LAMP": (80.0, 1)},
    "o-200": {"SOCK": (6.0, 4), "COAT": (190.0, 1)},
    "o-300": {"DESK": (320.0, 1)},
}


def order_lines(order_id: str, skus: list[str]) -> list[Line]:
    order = ORDERS[order_id]
    return [Line(sku=sku, price=order[sku][0], quantity=order[sku][1]) for sku in skus]


def send_label(order_id: str) -> None:
    print(f"return label sent for {order_id}")


def restock(sku: str, quantity: int) -> None:
    print(f"restocked {quantity} x {sku}")


def pay(order_id: str, amount: float, method: str) -> None:
    if os.environ.get("PSP_DOWN"):
        raise TimeoutError("payment provider timed out")
    print(f"refunded {amount:.2f} on {order_id} to {method}")
