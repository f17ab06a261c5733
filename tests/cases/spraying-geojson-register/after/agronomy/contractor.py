"""Client for the spraying contractor's job board."""

import os


async def book(product: str, litres: float, lat: float, lon: float, buffer_m: int) -> None:
    if os.environ.get("BOARD_DOWN"):
        raise ConnectionError("job board unavailable")
    print(f"job: {litres:.1f} L {product} at {lat}N {lon}E, buffer {buffer_m} m")


async def file_record(farm: str, parcels: list[str]) -> None:
    print(f"spray record for {farm}: {', '.join(parcels)}")
