CONTACTS = {
    "c1": {"first_name": "Ida", "orders": 9, "email": "ida@a.example", "sms": "+4511"},
    "c2": {"first_name": "Tom", "orders": 0, "email": "tom@b.example", "sms": "+4522"},
    "c3": {"first_name": "Uma", "orders": 5, "email": "uma@c.example", "sms": "+4533"},
}

SEGMENTS = {
    "loyal": lambda contact: contact["orders"] >= 5,
    "prospects": lambda contact: contact["orders"] == 0,
}


def select(segment: str) -> list[str]:
    return [key for key, contact in CONTACTS.items() if SEGMENTS[segment](contact)]
