"""What the concierge can arrange. Each service returns the amount to put on the folio."""

import os

SPA_HOURLY = 90
SERVICES = {}
CHARGEABLE = set()


def service(*aliases, chargeable=False):
    def register(func):
        for name in (func.__name__, *aliases):
            SERVICES[name] = func
            if chargeable:
                CHARGEABLE.add(name)
        return func

    return register


@service("book_table")
def reserve_table(covers, time):
    if os.getenv("RESTAURANT_DOWN"):
        raise ConnectionError("reservations book offline")
    print(f"restaurant: {covers} covers at {time}")
    return 0


@service(chargeable=True)
def book_spa(treatment, duration):
    """Book a treatment; duration is in hours."""
    print(f"spa: {treatment}, {duration * 60} min")
    return SPA_HOURLY * duration


@service(chargeable=True)
def late_checkout(hour):
    print(f"housekeeping: hold the room until {hour}:00")
    return 15 * (hour - 11)


@service(chargeable=True)
def order_taxi(destination):
    print(f"taxi to {destination}")
    return 35
