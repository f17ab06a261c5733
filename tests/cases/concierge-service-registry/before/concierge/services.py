"""What the concierge can arrange. Each service returns the amount to put on the folio."""

import os

SPA_HOURLY = 90


def book_table(covers, time):
    if os.getenv("RESTAURANT_DOWN"):
        raise ConnectionError("reservations book offline")
    print(f"restaurant: {covers} covers at {time}")
    return 0


def book_spa(treatment, duration):
    """Book a treatment; duration is in hours."""
    print(f"spa: {treatment}, {duration * 60} min")
    return SPA_HOURLY * duration


def late_checkout(hour):
    print(f"housekeeping: hold the room until {hour}:00")
    return 15 * (hour - 11)


SERVICES = {f.__name__: f for f in (book_table, book_spa, late_checkout)}
CHARGEABLE = {"book_spa", "late_checkout"}
