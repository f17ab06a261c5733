"""What differs between the App, the CLI and the Action when they call the gate."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lgcompat.deployments.store import Connect
from lgcompat.reader.request import Entry, Request
from lgcompat.sources.revision import Revision
from lgcompat_rules.model.finding import Acceptance
from lgcompat_rules.model.shape import Reading

if TYPE_CHECKING:
    from lgcompat.gate.rehearsal import Rehearse

Read = Callable[[Revision, Request], Awaitable[Reading]]


@dataclass(frozen=True)
class Options:
    project: str = ""  # the project's directory within the revisions
    graphs: tuple[Entry, ...] = ()  # the only graphs to read
    handpicked: bool = False  # ask the deployments given, whichever the policy names
    threads: frozenset[str] | None = None  # spot-check only these
    private: bool = False  # a repository known to be private, or a local terminal
    # Why deployments may not be asked, such as an untrusted fork, with the next step.
    withheld: str = ""
    # How to connect a deployment, said when a change needs one and there is none.
    connect_hint: str = "Pass `--deployment URL`, or set `LGCOMPAT_DEPLOYMENT_<NAME>_URL`."
    acceptances: tuple[Acceptance, ...] = ()  # beside the policy's
    patches: bool = True  # work out the safe edits as diffs
    read: Read | None = None  # the reader, when the caller keeps a cache in front of it
    connect: Connect | None = None  # likewise, when checks share their scans
    rehearse: "Rehearse | None" = None  # tries copies of the threads, or knows how that went
    progress: Callable[[str, int], None] | None = None  # a deployment, and threads judged so far
