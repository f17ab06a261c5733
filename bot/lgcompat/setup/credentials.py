"""The file that holds the App's variables, readable only by its owner."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from dotenv import dotenv_values

from lgcompat.errors import Refusal


@dataclass(frozen=True)
class Credentials:
    app_id: int
    github_url: str
    webhook_secret: str = field(repr=False)
    private_key: str = field(repr=False)

    def lines(self) -> str:
        """One variable to a line, so that a shell and `docker run --env-file` both read it."""
        key = "\\n".join(self.private_key.splitlines())
        return (
            "# Written by `lgcompat setup`. GitHub cannot show these secrets again.\n"
            f"LGCOMPAT_APP_ID={self.app_id}\n"
            f"LGCOMPAT_GITHUB_URL={self.github_url}\n"
            f"LGCOMPAT_WEBHOOK_SECRET={self.webhook_secret}\n"
            f"LGCOMPAT_PRIVATE_KEY='{key}'\n"
        )


@contextmanager
def reserved(path: Path) -> Iterator[TextIO]:
    """GitHub gives the key only once, so the file must be ours before the App is registered."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.is_file() and path.stat().st_size == 0:  # left by a run that was killed
            path.unlink()
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        if path.is_file():
            raise Refusal(
                f"{path} exists already: test it with `lgcompat setup --test`, "
                "or pass another `--env-file` to register a second App."
            ) from None
        raise Refusal(
            f"{path} cannot be created ({error.strerror}): pass another `--env-file`."
        ) from None
    try:
        with open(descriptor, "w", encoding="utf-8", newline="\n") as file:
            yield file
    finally:
        if path.stat().st_size == 0:
            path.unlink()


def variables(path: Path) -> dict[str, str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            values = dotenv_values(stream=file, interpolate=False)
    except OSError as error:
        raise Refusal(f"{path} cannot be read ({error.strerror}).") from None
    except UnicodeError:
        raise Refusal(f"{path} is not UTF-8: save it again in that encoding.") from None
    return {name: value for name, value in values.items() if value is not None}
