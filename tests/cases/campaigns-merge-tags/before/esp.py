import os


async def enqueue(address: str, body: str, hour: int) -> None:
    if os.environ.get("ESP_DOWN"):
        raise ConnectionError("the sending service rejected our token")
    print(f"queued for {hour:02d}:00 UTC to {address}: {body}")
