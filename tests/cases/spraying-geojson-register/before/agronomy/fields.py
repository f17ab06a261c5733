"""The parcel register and the product list."""

PARCELS = {
    "long-acre": {"hectares": 12.0, "centre": (52.21, 0.12), "near_water": False},
    "brook-side": {"hectares": 5.0, "centre": (52.25, 0.18), "near_water": True},
    "top-field": {"hectares": 20.0, "centre": (52.3, 0.09), "near_water": False},
}

TREATMENTS = {
    "rust": ("tebuconazole", 1.0),
    "aphids": ("flonicamid", 0.14),
}
