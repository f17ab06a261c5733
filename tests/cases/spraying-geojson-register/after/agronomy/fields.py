"""The parcel register and the product list."""

import json
from pathlib import Path

FEATURES = json.loads(Path(__file__).with_name("parcels.geojson").read_text())["features"]
PARCELS = {f["id"]: {**f["properties"], "centre": f["geometry"]["coordinates"]} for f in FEATURES}

TREATMENTS = {
    "rust": ("tebuconazole", 1.0),
    "aphids": ("flonicamid", 0.14),
}
