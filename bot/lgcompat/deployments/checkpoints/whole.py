"""A checkpoint that holds all its values itself, as in SQLite and MongoDB."""

from typing import Any

from lgcompat.deployments import layout
from lgcompat.deployments.checkpoints.codec import MALFORMED, Blob, Undecodable, unpack
from lgcompat.deployments.checkpoints.schedule import is_idle, is_packed_idle


def wanted(body: Blob, has_writes: bool, finished: bool) -> tuple[Any, bool] | None:
    """The checkpoint, and whether it plainly has no work. None if it is not worth decoding."""
    if not (finished or has_writes) and body.type == "msgpack" and is_packed_idle(body.data or b""):
        return None
    try:
        loaded = unpack(body)
        idle = loaded["v"] == layout.NEWEST_FORMAT and is_idle(loaded["channel_values"])
    except (Undecodable, *MALFORMED):
        return body, False
    idle = idle and not has_writes
    return (loaded, idle) if finished or not idle else None
