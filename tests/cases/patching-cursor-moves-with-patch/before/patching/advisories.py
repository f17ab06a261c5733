import re

PATTERN = re.compile(r"ADV-\d+")
WITHDRAWN = {"ADV-17": "breaks TLS session resumption"}


def check(advisory: str) -> None:
    """Refuse to plan a rollout that security would not stand behind."""
    if not PATTERN.fullmatch(advisory):
        raise ValueError(f"{advisory!r} is not an advisory id")
    if advisory in WITHDRAWN:
        raise ValueError(f"{advisory} was withdrawn: {WITHDRAWN[advisory]}")
