MAX_FILLS = 2


def needs_prescriber(item, history):
    """Controlled drugs and exhausted prescriptions go back to the prescriber."""
    return item["controlled"] or history.count(item["drug"]) >= MAX_FILLS


def copay(items):
    return sum(item["copay"] for item in items)


def pickup_message(items, method):
    names = ", ".join(sorted(item["drug"] for item in items))
    return f"{names} ready for {method}, pay {copay(items)}"
