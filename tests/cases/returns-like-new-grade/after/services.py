import os


class Payments:
    def refund(self, rma: str, amount: float) -> None:
        if os.environ.get("PSP_DOWN"):
            raise ConnectionError("payment provider down")
        print(f"refunded {amount:.2f} for {rma}")


class Warehouse:
    def put_away(self, sku: str, location: str) -> None:
        zone, aisle = location.split(":")
        print(f"{sku} moved to {zone} aisle {aisle}")
