CATEGORIES = {
    "TV": "televisions",
    "PC": "computers",
    "HP": "headphones",
    "KB": "keyboards",
    "SW": "software",
}
FINAL_SALE = {"software"}


def returnable(sku: str) -> bool:
    category = CATEGORIES.get(sku.partition("-")[0])
    return category is not None and category not in FINAL_SALE
