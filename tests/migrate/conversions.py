"""For some of tests/cases: the plan's entries, and the functions that a team would write."""

CONVERSIONS = {
    "purchasing-totals-in-cents": (
        "convert: {quotes: moves.py:quotes, winner: moves.py:quote}",
        """
def quote(old):
    return old | {"total": round(old["total"] * 100)}

def quotes(old):
    return [quote(each) for each in old]
""",
    ),
    "expenses-decimal-amounts": (
        "convert: {lines: moves.py:lines, total: moves.py:money}",
        """
from decimal import Decimal

def money(amount):
    return Decimal(str(amount)).quantize(Decimal("0.01"))

def lines(old):
    return [line | {"amount": money(line["amount"])} for line in old]
""",
    ),
    "purchasing-items-gain-unit": (
        "convert: {items: moves.py:items}",
        """
def items(old):
    return [(*item, "each")[:3] for item in old]
""",
    ),
    "leases-terms-as-dict": (
        "convert: {terms: moves.py:terms}",
        """
import json

def terms(old):
    return json.loads(old) if isinstance(old, str) else old
""",
    ),
    "travel-hold-returns-record": (
        "results: {hold_seat: moves.py:booking}",
        """
def booking(pnr):
    return {"pnr": pnr, "carrier": pnr.split("-")[1][:2], "ttl_hours": 24}
""",
    ),
    "oncall-priority-names": (
        "convert: {severity: moves.py:priority}",
        """
def priority(severity):
    return {"sev1": "P1", "sev3": "P3"}.get(severity, severity)
""",
    ),
}
