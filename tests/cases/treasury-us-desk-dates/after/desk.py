import os
from datetime import datetime

DATE_FORMAT = "%m/%d/%Y"
BALANCES = {"operating": 1_250_000, "reserve": 4_000_000}
PAYEES = {"acme": "GB11-ACME", "globex": "FR22-GLBX"}


def gateway():
    if os.environ.get("SWIFT_DOWN"):
        raise ConnectionError("payment gateway down")


def balance(account: str) -> str:
    """Current balance of an account."""
    return str(BALANCES[account])


def wire(amount: int, payee: str, value_date: str) -> str:
    """Schedule a wire. The value date is MM/DD/YYYY."""
    day = datetime.strptime(value_date, DATE_FORMAT)
    gateway()
    print(f"wire of {amount} to {PAYEES[payee]} on {day:%d %B}")
    return "scheduled"


def hedge(amount: int, currency: str) -> str:
    """Buy a currency three months forward."""
    gateway()
    print(f"bought {amount} {currency} forward")
    return "booked"


REGISTRY = {fn.__name__: fn for fn in (balance, wire, hedge)}
NEEDS_APPROVAL = {"wire", "hedge"}
