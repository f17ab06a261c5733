"""LangGraph's internal names and formulas. Tests compare them with the installed release."""

import hashlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh3_128_hexdigest

NEWEST_FORMAT = 4
COUNTING_INTERRUPT_IDS = (1, 2, 25)  # from this release, an id surely counts the answers given

# Channels.
START = "__start__"
SENDS = "__pregel_tasks"
TRIGGER = "branch:to:"
JOIN = "join:"
ROUTING = ("branch:", "start:", JOIN, SENDS)  # prefixes of the channels that hold no state

# Writes that say what happened to a task. Any other write is output, so the task has finished.
INTERRUPT = "__interrupt__"
RESUME = "__resume__"
ERROR = "__error__"
CONTROL = frozenset({INTERRUPT, RESUME, ERROR, "__error_source_node__"})
RETURN = "__return__"
_MARKS = CONTROL | {RETURN, "__no_writes__"}
COMMAND_TASK = "00000000-0000-0000-0000-000000000000"  # writes what a `Command` input asks for

# Entries of `versions_seen` that are no node.
NOT_NODES = frozenset({START, INTERRUPT, "__input__", "__snapshot_bumps__"})
DELTA_COUNTERS = "counters_since_delta_snapshot"

PULL = "__pregel_pull"
PUSH = "__pregel_push"
ERROR_HANDLER = "node_error_handler"

# msgpack extension codes.
ONE_ARGUMENT, ARGUMENTS, KEYWORDS, METHOD, PYDANTIC_1, PYDANTIC_2 = range(6)
NUMPY, DELTA_SNAPSHOT, TRANSCRIPT = range(6, 9)

# A whole checkpoint in msgpack: its format, time and id, then its values, and later their versions.
PACKED_HEAD = re.compile(
    rb"[\x80-\x8f]\xa1v\x04\xa2ts\xd9\x20.{32}\xa2id\xd9\x24.{36}\xaechannel_values", re.DOTALL
)
PACKED_FORMAT = b"\xa1v\x04"
PACKED_VERSIONS = b"\xb0channel_versions"
PACKED_UPDATED = b"\xb0updated_channels"

# LangGraph's own cipher adds 32 bytes, so an empty list or set shows by its length.
AES = "msgpack+aes"
AES_EMPTY_SENDS = 33
AES_EMPTY_BARRIER = 50
AES_EMPTY_DEFERRED_BARRIER = 52  # or a plain one that holds a name of one letter

# A node's name or a Send's index, then the position of each `@task` call beneath it.
Address = tuple[str | int, ...]

_PATH = re.compile(rf"((?:~{PUSH}, )*)(?:~{PULL}, (.*?))?((?:(?:, )?\d{{10}})*)", re.DOTALL)


@lru_cache(4096)
def address(task_path: str) -> Address | None:
    match = _PATH.fullmatch(task_path) if 0 < len(task_path) < 2000 else None
    if not match:
        return None
    pushes, node = match[1].count("~"), match[2]
    numbers = [int(number) for number in re.findall(r"\d{10}", match[3])]
    if len(numbers) == 2 * pushes:  # since 0.4, a flag follows each position
        numbers = numbers[::2]
    if len(numbers) != pushes:
        return None
    return tuple(numbers) if node is None else (node, *numbers)


class Segment(NamedTuple):
    """One level of a checkpoint namespace."""

    name: str
    task: str  # "" under `checkpointer=True`
    position: int  # among the subgraph runs of that task


def segments(namespace: str) -> list[Segment]:
    found: list[Segment] = []
    for part in namespace.split("|") if namespace else ():
        if part.isdecimal() and found:
            found[-1] = found[-1]._replace(position=int(part))
        else:
            name, _, task = part.partition(":")
            found.append(Segment(name, task, 0))
    return found


def within(namespace: str, name: str) -> str:
    return f"{namespace}|{name}" if namespace else name


def task_id(
    format: int, checkpoint: str, namespace: str, step: int, node: str, cause: Iterable[str]
) -> str:
    """`cause` is PULL and the node's sorted triggers, or PUSH and the Send's index."""
    text = "".join((within(namespace, node), str(step + 1), node, *cause))
    data = bytes.fromhex(checkpoint.replace("-", "")) + text.encode()
    digest = (
        xxh3_128_hexdigest(data)
        if format > 1
        else hashlib.sha1(data, usedforsecurity=False).hexdigest()
    )
    return f"{digest[:8]}-{digest[8:12]}-{digest[12:16]}-{digest[16:20]}-{digest[20:32]}"


def interrupt_id(namespace: str, node: str, task: str, answers: int) -> str:
    """Older releases give every interrupt of a task the id of its first."""
    own = f"{within(namespace, node)}:{task}"
    return xxh3_128_hexdigest((f"{own}|{answers}" if answers else own).encode())


def is_state(channel: str) -> bool:
    return channel not in _MARKS and not channel.startswith(ROUTING)


def target(channel: str) -> str:
    """The node that a trigger or a barrier starts."""
    return channel.rpartition(":")[2]


def sources(channel: str) -> list[str]:
    """The nodes that a barrier waits for."""
    return channel.removeprefix(JOIN).rpartition(":")[0].split("+")


def is_full(channel: str, arrived: Iterable[str]) -> bool:
    return set(sources(channel)) <= set("+".join(arrived).split("+"))


def had_several_inputs(start_version: object) -> bool:
    """The first input gives `__start__` version 1, and consuming it version 2."""
    return int(str(start_version).partition(".")[0]) > 2


def written_at(checkpoint: str) -> datetime | None:
    """A checkpoint's id is a UUID of version 6, which begins with the time."""
    if not re.match(r"1[0-9a-f]{7}-[0-9a-f]{4}-6[0-9a-f]{3}-", checkpoint):
        return None
    ticks = int(checkpoint[:8] + checkpoint[9:13] + checkpoint[15:18], 16)
    return datetime(1582, 10, 15, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
