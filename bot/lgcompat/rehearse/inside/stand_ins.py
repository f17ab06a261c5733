"""Placeholder keys, and waits that take no time."""

import asyncio
import os
import re
import sys
import time
from types import FrameType
from typing import Any

from lgcompat.rehearse.inside import channel

PLACEHOLDER = "placeholder-of-a-rehearsal-00000"  # 32 characters, which suits a cipher too
_SECRET = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$")
# With these set, a library would turn something on.
_SWITCHES = re.compile(
    r"^(LANGSMITH|LANGCHAIN|LANGGRAPH|AWS|OTEL|HF|SSL)_|_(AUTH|AD|SESSION)_TOKEN$"
)
_ADDRESS = re.compile(r"_(URL|URI|ENDPOINT|BASE)$")
_LOOKUPS = frozenset({"get", "getenv", "__contains__", "setdefault", "pop"})
_RETRYING = re.compile(r"retry$|^(tenacity|backoff|stamina)\b")

waited = 0.0  # seconds that the run would have slept
unset: set[str] = set()  # variables that the project looked for, and that production may have


class _Environment(type(os.environ)):  # type: ignore[misc]
    def __getitem__(self, name: str) -> Any:
        try:
            return super().__getitem__(name)
        except KeyError:
            if _SECRET.search(name) and not _SWITCHES.search(name):
                return PLACEHOLDER
            caller = reader = sys._getframe(1)
            while reader.f_code.co_name in _LOOKUPS and reader.f_back and not is_own(reader):
                reader = reader.f_back
            if not is_own(reader):
                raise
            unset.add(name)
            if caller is not reader:  # the project can do without it
                raise
            return "http://placeholder.invalid" if _ADDRESS.search(name) else PLACEHOLDER


def is_own(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(channel.tree)


def install() -> None:
    blank = [name for name, value in os.environ.items() if not value]  # from an example file
    for name in blank:
        # A key can switch on a provider whose other settings are blank too.
        stem = _SECRET.sub("_", name)
        others = (other for other in blank if other.startswith(stem) and not _SECRET.search(other))
        if _SECRET.search(name) and not any(others):
            os.environ[name] = PLACEHOLDER
        else:
            del os.environ[name]
    os.environ.__class__ = _Environment
    real_sleep, real_pause = time.sleep, asyncio.sleep

    def sleep(seconds: float) -> None:
        global waited
        waited += seconds
        real_sleep(0)

    def pause(delay: float, result: Any = None) -> Any:
        """A library's other sleeps may be the timers of its timeouts."""
        global waited
        caller = sys._getframe(1)
        names = caller.f_code.co_name, caller.f_globals.get("__name__", "")
        if is_own(caller) or any(map(_RETRYING.search, names)):
            waited += delay
            delay = 0
        return real_pause(delay, result)

    time.sleep, asyncio.sleep = sleep, pause  # type: ignore[assignment]
