import json
from pathlib import Path

HOSTS = json.loads((Path(__file__).parent / "hosts.json").read_text())
REBOOT_MINUTES = 10


def select(role: str) -> list[str]:
    return sorted(name for name, host in HOSTS.items() if host["role"] == role)


def outage_budget(names: list[str]) -> int:
    return sum(HOSTS[name]["drain_minutes"] + REBOOT_MINUTES for name in names)
