"""Runs git so that nothing in a repository's configuration can start a program."""

import os
import subprocess
from functools import cached_property
from pathlib import Path

from lgcompat.errors import Refusal
from lgcompat_rules.model.finding import quoted

_INERT = {
    # A partial clone fetches on demand, through whatever transport and helper it names.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
# git sets these for its hooks, and they would make any directory the repository's root.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitFailure(Refusal):
    def __init__(self, directory: Path, stderr: bytes) -> None:
        lines = os.fsdecode(stderr).splitlines()
        self.said = next((line for line in lines if line.startswith("fatal")), " ".join(lines))
        super().__init__(
            f"git failed in {quoted(directory)} with {quoted(self.said)}: "
            "`git status` there may say how to mend it."
        )


class Git:
    """For plumbing commands only: they run no hook, pager, diff driver or signature check."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def run(self, *args: str, stdin: str = "", filters_off: bool = False) -> bytes:
        settings = {"core.fsmonitor": "false"}
        if filters_off:
            settings |= {key: "" for key in self.config if key.startswith("filter.")}
        env = {k: v for k, v in os.environ.items() if k not in _HOOK_VARIABLES} | _INERT
        # Unlike `-c`, these variables cannot be misled by a key that holds "=".
        given = int(env.get("GIT_CONFIG_COUNT") or 0)
        env["GIT_CONFIG_COUNT"] = str(given + len(settings))
        for n, (key, value) in enumerate(settings.items(), given):
            env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        done = subprocess.run(
            ["git", *args], cwd=self.directory, env=env, input=stdin.encode(), capture_output=True
        )
        if done.returncode:
            raise GitFailure(self.directory, done.stderr)
        return done.stdout

    def line(self, *args: str) -> str | None:
        """The answer to a question that git may refuse."""
        try:
            return os.fsdecode(self.run(*args)).rstrip("\n") or None
        except GitFailure:
            return None

    def records(self, command: str, *args: str, filters_off: bool = False) -> list[str]:
        output = self.run(command, "-z", *args, filters_off=filters_off)
        return os.fsdecode(output).split("\0")[:-1]

    @cached_property
    def config(self) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in self.records("config", "--list"))
        return {key: value for key, _, value in entries}

    @property
    def partial(self) -> bool:
        return any(key.endswith((".promisor", ".partialclone")) for key in self.config)
