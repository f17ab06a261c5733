from schema import Grade

REFUND_SHARE = {Grade.NEW: 1.0, Grade.OPENED: 0.85, Grade.DAMAGED: 0.4}
SUPERVISOR_ABOVE = 300


def refund_due(price: float, grade: int) -> float:
    return round(price * REFUND_SHARE[Grade(grade)], 2)


def location_for(sku: str, grade: int) -> str:
    zone = "SCRAP" if grade == Grade.DAMAGED else "STOCK"
    return f"{zone}:{sku[:2]}"
