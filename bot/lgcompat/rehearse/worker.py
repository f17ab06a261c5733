"""One side of a change, imported once in a sandbox, where it runs each job in a fork.

Whatever comes back was written by the project's code, or could have been. It is parsed as JSON,
within a size, and may hold state values: compare it, and show none of it.
"""

import asyncio
import json
import os
import pickle
import re
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import lgcompat
from lgcompat.errors import Refusal
from lgcompat.rehearse import containment, warden
from lgcompat.rehearse.interpreter import installation
from lgcompat.rehearse.tree import write_tree
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.place import Place

MEMORY_BYTES = 2 * 1024**3
IMPORT_SECONDS = 180.0
RUN_CPU_SECONDS = 10  # so that a busy machine gives the same verdict as an idle one
RUN_SECONDS = 60.0  # by the clock
REPLY_BYTES = 256 * 1024**2

# "outside": it tried to open a connection or to start a process. "limit": of time or memory.
Ending = Literal["returned", "raised", "outside", "limit"]

_PACKAGE = Path(lgcompat.__file__).parent
_WARDEN = "import sys; sys.path += sys.argv[2:]; from lgcompat.rehearse.warden import main; main()"
_FRAME = re.compile(rb'  File "(.+)", line (\d+) in ')
_CLASS_NAME = re.compile(r"_?[A-Z][A-Za-z0-9]{0,60}")
_QUIET = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OTEL_SDK_DISABLED": "true",
}


class TooOld(Refusal):
    """Nothing that its users could mend in the rehearsal's set-up. The text is a clause."""


@dataclass(frozen=True)
class Side:
    name: str  # for people: "base", "head"
    revision: Revision
    python: Path
    entries: Mapping[str, str]  # by graph id, as in `Graph.entry`. All are of one project.
    setup: str = ""  # "path/from/root.py:function", called before the graphs are imported
    watched: frozenset[Place] = frozenset()  # lines whose running is recorded
    packages: Sequence[str] = ()  # of ours, that hold jobs, beside "rehearse.inside"


@dataclass(frozen=True)
class Crash:
    """An exception, as far as it may be shown. Its text can quote state, so it is not kept."""

    name: str
    place: Place | None

    def __str__(self) -> str:
        return quoted(self.name) + (f" at {quoted(self.place)}" if self.place else "")


@dataclass
class Reply:
    ending: Ending = "limit"
    result: Any = field(default=None, repr=False)
    events: list[list[Any]] = field(default_factory=list, repr=False)  # those of a cut run too
    failure: Crash | None = None
    place: Place | None = None  # where it reached outside


class SandboxWorker:
    def __init__(self, side: Side) -> None:
        self.side = side
        self.about: dict[str, Any] = {}  # what importing showed: see `Project.about`
        self._process: asyncio.subprocess.Process | None = None
        self._lifeline = -1
        self._tree = ""
        self._turn = asyncio.Lock()

    @property
    def libraries(self) -> Mapping[str, object]:
        """The installed versions of LangGraph's and LangChain's packages."""
        found = self.about.get("libraries")
        return found if isinstance(found, dict) else {}

    async def run(self, job: str, /, **arguments: object) -> Reply:
        """Calls "package.module:function" with the project and some plain arguments."""
        async with self._turn:
            if self._process is None:
                await self.start()
            reply = Reply()
            try:
                async with asyncio.timeout(RUN_SECONDS + 5):
                    await self._send((job, arguments))
                    await self._collect(reply)
            except (TimeoutError, EOFError, ConnectionError):
                reply.ending = "limit"
                await self.stop()
            return reply

    async def start(self) -> None:
        containment.require()
        side = self.side
        scratch = Path(tempfile.mkdtemp(prefix="lgcompat-")).resolve()
        self._tree = str(scratch / "tree")
        try:
            await self._spawn(scratch)
            first = next(iter(side.entries.values())).rpartition(":")[0]
            tree = await write_tree(side.revision, first, scratch / "tree")
            orders = {
                "tree": self._tree,
                "home": tree.home,
                "roots": tree.roots,
                "environment": tree.environment | _QUIET,
                "entries": dict(side.entries),
                "setup": side.setup,
                "watched": [(place.path, place.line) for place in side.watched],
                "tripwire": containment.tripwire(),
                "seconds": (RUN_CPU_SECONDS, RUN_SECONDS),
            }
            self.about = await self._imported(orders)
        except BaseException:
            await self.stop()
            shutil.rmtree(scratch, ignore_errors=True)
            raise

    async def stop(self) -> None:
        process, self._process = self._process, None
        if self._lifeline >= 0:
            os.close(self._lifeline)
            self._lifeline = -1
        if process:
            await process.communicate(b"")

    def place(self, path: object, line: object) -> Place | None:
        known = isinstance(path, str) and path in self.side.revision.files
        return Place(str(path), line) if known and type(line) is int and 0 < line < 10**6 else None

    def failure(self, name: object, path: object, line: object) -> Crash:
        plausible = isinstance(name, str) and _CLASS_NAME.fullmatch(name)
        return Crash(str(name) if plausible else "Exception", self.place(path, line))

    async def _spawn(self, scratch: Path) -> None:
        """Nothing of the project runs until its orders arrive, so its files can follow."""
        for package in ("rehearse.inside", *self.side.packages):
            folder = package.replace(".", "/")
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(_PACKAGE / folder, scratch / "ours/lgcompat" / folder, ignore=ignored)
        for name in ("ours/lgcompat/__init__.py", "home/.keep", "tmp/.keep"):
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).touch()
        theirs, self._lifeline = os.pipe()
        python = self.side.python
        orders = {
            "lifeline": theirs,
            "scratch": str(scratch),
            "readable": [str(path) for path in installation(python)],
            "memory": MEMORY_BYTES,
            "command": [str(python), "-B", "-s", "-m", "lgcompat.rehearse.inside.serve"],
            "environment": {
                "PATH": f"{python.parent}:/usr/bin:/bin",
                "HOME": str(scratch / "home"),
                "TMPDIR": str(scratch / "tmp"),
                "PYTHONPATH": str(scratch / "ours"),
                "PYTHONHASHSEED": "0",
                "PYTHONUTF8": "1",
                **_libraries(),
            },
        }
        try:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-c", _WARDEN, json.dumps(orders), *map(str, sys.path)),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                cwd=os.sep,
                env={"PATH": os.defpath, **_libraries()},
                pass_fds=[theirs],
                start_new_session=True,  # it must outlive a signal to our whole group
                limit=REPLY_BYTES,
            )
        finally:
            os.close(theirs)

    async def _imported(self, orders: dict[str, Any]) -> dict[str, Any]:
        name, python = self.side.name, quoted(self.side.python)
        message: list[Any] = []
        try:
            async with asyncio.timeout(IMPORT_SECONDS):
                with suppress(ConnectionError):
                    await self._send(orders)
                while not message:
                    message = _parsed(await self._line())
        except TimeoutError:
            raise Refusal(
                f"Importing {name} took more than {IMPORT_SECONDS:.0f} seconds. {_SET_UP}"
            ) from None
        except EOFError:
            message = [warden.CANNOT_START]
        match message:
            case ["ready", dict(about)]:
                return about
            case ["failed", kind, path, line, str(text)]:
                # No thread and no secret has entered the sandbox yet, so the text can be shown.
                failure = self.failure(kind, path, line)
                advice = _INSTALL.format(python) if failure.name in _MISSING else _SET_UP
                raise Refusal(f"Importing {name} raised {failure}: {quoted(text[:300])}. {advice}")
            case ["too old"]:
                raise TooOld(f"{name} has a langgraph older than 0.4")
            case [warden.CANNOT_CONTAIN]:
                raise Refusal(
                    "This system refused to set up the sandbox, so nothing was run. "
                    "Allow the Landlock and seccomp system calls, or use another runner."
                )
        raise Refusal(
            f"{python} ended before it had imported {name}. Give the interpreter itself, "
            "3.10 or newer, and not a script or a shim that starts it."
        )

    async def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(pickle.dumps(message, protocol=4))
        await self._process.stdin.drain()

    async def _line(self) -> bytes:
        assert self._process and self._process.stdout
        try:
            return await self._process.stdout.readuntil()
        except asyncio.LimitOverrunError:
            raise EOFError from None

    async def _collect(self, reply: Reply) -> None:
        size = 0
        while (size := size + len(line := await self._line())) <= REPLY_BYTES:
            match _parsed(line):
                case ["end", bool(tripped)]:
                    reply.ending = "outside" if tripped else reply.ending
                    return
                case ["returned", result]:
                    reply.ending, reply.result = "returned", result
                case ["raised", name, path, number]:
                    reply.failure = self.failure(name, path, number)
                    reply.ending = "limit" if name == "MemoryError" else "raised"
                case [str(), *_] as event:
                    reply.events.append(event)
                case _ if not reply.place and (frame := _FRAME.match(line)):
                    path = os.fsdecode(frame[1]).removeprefix(f"{self._tree}/")
                    reply.place = self.place(path, int(frame[2][:7]))
        raise EOFError


_MISSING = ("ImportError", "ModuleNotFoundError", "PackageNotFoundError")
_INSTALL = "Install the project's dependencies for {}, or name another interpreter."
_SET_UP = (
    "The sandbox has no network and no secrets: name a function that installs fakes as "
    "`rehearsal.setup` in the policy."
)


def _libraries() -> dict[str, str]:
    """All that an interpreter may need of our environment in order to start."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


def _parsed(line: bytes) -> list[Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return []
    return message if isinstance(message, list) else []


@asynccontextmanager
async def started(*sides: Side) -> AsyncIterator[list[SandboxWorker]]:
    """Imports the sides at the same time. Raises `Refusal` for the first that cannot be."""
    workers = [SandboxWorker(side) for side in sides]
    try:
        for outcome in await asyncio.gather(*(w.start() for w in workers), return_exceptions=True):
            if outcome is not None:
                raise outcome
        yield workers
    finally:
        await asyncio.gather(*(worker.stop() for worker in workers))
