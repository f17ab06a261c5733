"""One JSON object a line, with the delivery, repository and pull request that it is about."""

import json
import logging
import re
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import PurePath

from lgcompat.errors import Refusal

log = logging.getLogger("lgcompat.app")

_subject: ContextVar[Mapping[str, object]] = ContextVar("subject")
_TOKENS = r"\bgh[a-z]_[\w.-]+|\beyJ[\w-]+\.[\w-]+\.[\w-]+|(?<=://)[^/@\s]+(?=@)"


@contextmanager
def about(**fields: object) -> Iterator[None]:
    token = _subject.set({**_subject.get({}), **{k: v for k, v in fields.items() if v}})
    try:
        yield
    finally:
        _subject.reset(token)


class JsonLines(logging.Formatter):
    def __init__(self, secrets: Collection[str]) -> None:
        super().__init__()
        longest_first = sorted(secrets, key=len, reverse=True)
        self._secret = re.compile("|".join([*map(re.escape, longest_first), _TOKENS]))

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": self._secret.sub("[hidden]", record.getMessage()),
            **_subject.get({}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own text can quote a state value. Its type and place cannot.
            line["error"] = type(error).__name__
            line["stack"] = [
                f"{'/'.join(PurePath(frame.filename).parts[-2:])}:{frame.lineno}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
            if isinstance(error, Refusal):
                line["cause"] = self._secret.sub("[hidden]", str(error))
        return json.dumps(line)


def start(secrets: Collection[str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(secrets))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)
    # DBOS installs a plain handler unless it finds one.
    logging.getLogger("dbos").handlers = [handler]
    logging.getLogger("dbos").propagate = False
