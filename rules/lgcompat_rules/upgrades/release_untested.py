from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from packaging.version import Version

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.pin import Pin
from lgcompat_rules.model.thread import HIDDEN, Needs
from lgcompat_rules.simulate.graph_index import GraphIndex
from lgcompat_rules.simulate.validation import parts
from lgcompat_rules.upgrades.move import Stack, Upgrade
from lgcompat_rules.upgrades.tested import RUN_BY_REHEARSAL, SAVER_PACKAGES, TESTED, is_unread_saver
from lgcompat_rules.upgrades.versions import CHECKPOINT, releases

_CONSEQUENCE = "Harm to its threads can be neither shown nor ruled out."
_REHEARSE = (
    "Run `lgcompat check --rehearse --python HEAD_PYTHON --base-python BASE_PYTHON`, which resumes "
    "copies of the threads in each side's own environment. A newer lgcompat may know the release."
)
_TRY = (
    "A newer lgcompat may know the release. Otherwise resume some threads in a copy of the "
    "database, and accept this finding: a rehearsal does not run the saver's own queries."
)


def changes(transition: Transition) -> Iterator[Change]:
    move = Upgrade(transition)
    for package in () if transition.path else TESTED:
        if (
            move.changes(package)
            and _bears_on_graph(move, package)
            and (why := _why(move, package))
        ):
            yield Change(
                subject=package,
                message=f"{move.told([package])}, and {why}.",
                consequence=_CONSEQUENCE,
                fix=_REHEARSE if package in RUN_BY_REHEARSAL else _TRY,
                judge=partial(_judge, package),
                place=move.place([package]),
                needs=Needs(finished=True, encoding=package not in RUN_BY_REHEARSAL),
                doubt=True,
            )
    base, head = transition.runtimes
    for package in () if transition.path else sorted(base.versions.keys() & head.versions.keys()):
        if is_unread_saver(package) and move.changes(package):
            yield Change(
                subject=package,
                message=f"{move.told([package])}. lgcompat cannot read what that saver stores.",
                consequence=_CONSEQUENCE,
                fix="Resume some threads in a copy of its database, then accept this finding.",
                judge=lambda _: (),
                place=move.place([package]),
                doubt=True,
                outage=lambda _: None,
            )


def _bears_on_graph(move: Upgrade, package: str) -> bool:
    graphs = [*move.transition.base.family()]
    if package in ("langgraph", CHECKPOINT, *SAVER_PACKAGES.values()):
        return True
    if package == "langchain-core":
        return any(graph.takes_turns or _declares(graph, "langchain") for graph in graphs)
    runs_tools = package == "langgraph-prebuilt" and any(graph.tools for graph in graphs)
    return runs_tools or _builds_agent(move, package)


def _declares(graph: GraphIndex, library: str) -> bool:
    types = (part for key in graph.shape.keys.values() for part in parts(key.type, graph.classes))
    return any(part.name == "foreign" and part.ref.startswith(library) for part in types)


def _builds_agent(move: Upgrade, package: str) -> bool:
    """The reader doubts a prebuilt agent unless its library is locked to a known release."""
    sides = move.transition.base, move.transition.head
    doubts = (doubt for side in sides for graph in side.family() for doubt in graph.shape.doubts)
    return any(doubt.part == "library" and doubt.digest.split()[0] == package for doubt in doubts)


def _why(move: Upgrade, package: str) -> str:
    oldest, newest = TESTED[package]
    if any(_is_outside(side, package) for side in (move.base, move.head)):
        return f"lgcompat knows its releases from {oldest} to {newest}"
    pins = [side.installed.pin(package) for side in (move.base, move.head)]
    if any(pin.text and not pin.version and not pin.allowed for pin in pins):
        return "lgcompat cannot tell which release that is"
    if _builds_agent(move, package) and not all(pin.locked for pin in pins):
        return f"{quoted(package)} builds an agent here without being locked to one release"
    return ""


def _is_outside(side: Stack, package: str) -> bool:
    oldest, newest = TESTED[package]
    if locked := releases(side.installed.pin(package)):
        return not all(Version(oldest) <= version <= Version(newest) for version in locked)
    return side.installed.meets(f"{package}>={oldest},<={newest}") is False


def unrehearsed(
    transition: Transition, package: str, installed: Sequence[Mapping[str, object]]
) -> str:
    """Why runs under base's and head's `installed` releases miss this move, if they do."""
    if package not in RUN_BY_REHEARSAL:
        return f"a rehearsal does not run the queries of {quoted(package)}"
    move = Upgrade(transition)
    sides = zip((move.base, move.head), installed, ("--base-python", "--python"), strict=True)
    for side, found, option in sides:
        if not _is_pinned(Pin(str(found.get(package, ""))), side.installed.pin(package)):
            return f"`{option}` does not have the {quoted(package)} that its side pins"
    return ""


def _is_pinned(installed: Pin, pin: Pin) -> bool:
    """Nothing tells whether an environment has the code that a URL names."""
    if not installed.version or (pin.text and not pin.version and not pin.allowed):
        return False
    if pin.version:
        return pin.locked and installed.version == pin.version
    return pin.allowed.contains(installed.version, prereleases=True)


def _judge(package: str, context: ThreadContext) -> Iterator[Harm]:
    rows = context.thread.root.encoding
    kept_by = None if rows is HIDDEN else SAVER_PACKAGES[rows.schema.kind]
    if package in RUN_BY_REHEARSAL or package == kept_by:
        yield Harm("crash", certain=False)


RULE = Rule(
    name="release-untested",
    summary="A library moves to or from a release that lgcompat has not tried.",
    breaks="lgcompat knows which releases harm threads up to the day that it was released. Past "
    "that, and for a saver whose rows it cannot read, such as Redis, nothing shows that a bump is "
    "safe, and the verdict is unknown.",
    example="""\
-langchain==1.7.1
+langchain==9.0.0""",
    safe_way="Rehearse with an environment for each side, as the finding shows, or upgrade "
    "lgcompat. A team that accepts the risk can set this rule to `warning` in the policy.",
    changes=changes,
    effect=None,
)
