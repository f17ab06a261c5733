"""Trouble on demand: scripted for one request, or seeded for a whole run."""

import math
import random
import re
import threading
import time
from dataclasses import dataclass, field

from tests.support.github.background import wait_until
from tests.support.github.refusals import Refused

RATE_LIMITS = ("primary", "secondary", 429)
RATE_LIMIT_SECONDS = 1


@dataclass
class Faults:
    """Each rate is the chance that one delivery, or one request, meets that fault."""

    seed: int = 0
    lost: float = 0
    doubled: float = 0
    reordered: float = 0
    forbidden: float = 0
    throttled: float = 0
    broken: float = 0

    def __post_init__(self):
        self._deliveries = random.Random(f"deliveries {self.seed}")
        self._requests = random.Random(f"requests {self.seed}")

    def delays(self):
        """The seconds after which each copy of a delivery is sent; none if it is lost."""
        chance = self._deliveries
        if chance.random() < self.lost:
            return []
        copies = 2 if chance.random() < self.doubled else 1
        late = chance.random() < self.reordered
        return [chance.uniform(0.1, 1.5) if late else 0 for _ in range(copies)]

    def failure(self):
        chance = self._requests
        if chance.random() < self.forbidden:
            return Failure(chance.choice(["primary", "secondary"]))
        if chance.random() < self.throttled:
            return Failure(429)
        if chance.random() < self.broken:
            return Failure(chance.choice([500, 502, 503, 504]), applied=chance.random() < 0.5)
        return None


@dataclass(frozen=True)
class Failure:
    kind: int | str
    applied: bool = False  # the request takes effect and only its reply fails


@dataclass
class Trap:
    """Catches the next `times` requests of this method whose path holds this pattern."""

    method: str
    pattern: str
    times: int

    def catches(self, method, path):
        if self.times <= 0 or method != self.method or not re.search(self.pattern, path):
            return False
        self.times -= 1
        return True


@dataclass
class Stall(Trap):
    released: threading.Event = field(default_factory=threading.Event)

    def wait_until_hit(self):
        wait_until(lambda: self.times <= 0, explain=lambda: f"no request matched {self.pattern}")


@dataclass(frozen=True)
class RateLimit:
    """Refuses a caller until its time is up, so a client that retries early fails again."""

    kind: int | str
    until: float = field(default_factory=lambda: time.time() + RATE_LIMIT_SECONDS)

    def refusal(self):
        if self.kind == "primary":
            spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(math.ceil(self.until))}
            return Refused(403, "API rate limit exceeded for installation.", spent)
        status = 429 if self.kind == 429 else 403
        wait = {"retry-after": str(RATE_LIMIT_SECONDS)}
        return Refused(status, "You have exceeded a secondary rate limit.", wait)
