"""Runs the command line in this process."""

import io
import json
import os
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import pytest

from lgcompat.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def local_environ():
    """As on a developer's machine, even when the tests run in a workflow."""
    foreign = ("GITHUB_", "FORCE_COLOR", "NO_COLOR", "TTY_", "COLUMNS")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)}


def lgcompat(*args, cwd=".", env=None):
    out, err = io.StringIO(), io.StringIO()
    environ = local_environ() | {name: str(value) for name, value in (env or {}).items()}
    with (
        mock.patch.dict(os.environ, environ, clear=True),
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as exit,
    ):
        main(list(map(str, args)))
    return Result(exit.value.code or 0, out.getvalue(), err.getvalue())
