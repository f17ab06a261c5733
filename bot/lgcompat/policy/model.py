"""Every key of the policy. The docstrings become the help that editors show."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from lgcompat.policy.values import AnyCase, Day, Duration, Names, Text, suggestion
from lgcompat_rules.catalog import RULES


def _rule(name: str) -> str:
    if name not in RULES:
        advice = suggestion(name, RULES, "`lgcompat explain` lists the rules.")
        raise ValueError(f"there is no such rule; {advice}")
    return name


def _finding(id: str) -> str:
    rule, _, subject = id.partition(":")
    if not subject:
        raise ValueError("give a finding's whole id, such as `node-removed:refunds/review`.")
    _rule(rule)
    return id


def _node(name: str) -> str:
    if not all(name.rpartition("/")):
        raise ValueError("write a graph and a node, such as `refunds/review`.")
    return name


def _entry(entry: str) -> str:
    if not all(entry.rpartition(":")):
        raise ValueError("write a file and a name, such as `agent/graph.py:graph`.")
    return entry


def _branches(names: tuple[str, ...]) -> tuple[str, ...]:
    if any(mark in name for name in names for mark in "*?["):  # it would quietly gate nothing
        raise ValueError("name each branch in full, since a required check has its branch's name.")
    return tuple(name.removeprefix("refs/heads/") for name in names)


def _several(answers: object) -> object:
    return answers if isinstance(answers, list) else [answers]


def _workflow(name: str) -> str:
    file = name.removeprefix("./").removeprefix(".github/workflows/")
    if "/" in file or not file.endswith((".yml", ".yaml")):
        raise ValueError("name a file in `.github/workflows`, such as `lgcompat.yml`.")
    return f".github/workflows/{file}"


def _version(version: object) -> int:
    if str(version) not in ("1", "1.0"):
        raise ValueError("this lgcompat reads version `1`; a later one needs an upgrade.")
    return 1


def _by_name(deployments: object) -> object:
    names = [deployments] if isinstance(deployments, str) else deployments
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return dict.fromkeys(names)
    return _distinct(deployments)


def _distinct(names: object) -> object:
    if isinstance(names, dict) and len(set(map(str.lower, names))) < len(names):
        raise ValueError("two names differ only in case; keep one.")
    return names


RuleName = Annotated[AnyCase[str], AfterValidator(_rule)]
Answers = Annotated[list[JsonValue], BeforeValidator(_several, json_schema_input_type=JsonValue)]
RuleLevel = AnyCase[Literal["error", "warning", "off"]]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, given: object) -> object:
        if not isinstance(given, dict):
            return {} if given is None else given
        known = cls.model_fields
        return {key: value for key, value in given.items() if value is not None or key not in known}


class DeploymentPolicy(_Section):
    deployed: Text | None = None
    """The branch or tag that this deployment runs, if it is not the target branch."""
    min_threads: Annotated[int, Field(ge=0)] = 1
    """With fewer of this project's threads in sight, the verdict is unknown."""
    canary: Text | None = None
    """The id of a thread that must be in sight."""


class OwnThreads(_Section):
    metadata: dict[str, str | int | float | bool | None] = {}
    """Its threads have all of these entries in their metadata."""
    id_prefix: str = ""
    """Its threads' ids start with this."""


class GraphPolicy(_Section):
    entry: Annotated[Text, AfterValidator(_entry)] | None = None
    """Where the graph is, as file.py:name. A manifest's location wins."""
    ignore: bool = False
    """Leave the graph out of the check."""
    interrupt_before: Names = ()
    """Breakpoints that callers set for each run, which the source does not show."""
    threads: OwnThreads = OwnThreads()
    """Which threads of a shared database are this graph's."""


class SearchPolicy(_Section):
    ignore_paths: Names = ()
    """Globs, from the repository's root, of files and submodules not to search for graphs."""


class ThreadPolicy(_Section):
    ignore_older_than: Duration | None = None
    """Leave out threads that have not moved for this long, such as 90d."""
    finished_within: Duration | None = None
    """A finished thread can block only if it was active this recently. Unset, harm that is shown
    blocks at any age, and harm that is only possible blocks for 7 days."""
    show_ids: AnyCase[Literal["private", "always", "never"]] = "private"
    """Where thread ids and addresses appear. private: private repositories and local runs."""

    def shows_ids(self, private: bool) -> bool:
        return self.show_ids == "always" or (self.show_ids == "private" and private)


class RehearsalPolicy(_Section):
    setup: Annotated[Text, AfterValidator(_entry)] | None = None
    """A function, as file.py:name, that installs fakes before the graphs are imported."""
    answers: dict[Text, Answers] = {}
    """Answers to try, by a node's name or by part of its question."""
    budget: Duration = timedelta(minutes=5)
    """How long a rehearsal may take, beside importing the project."""
    workflow: Annotated[Text, AfterValidator(_workflow)] | None = None
    """The workflow, such as lgcompat.yml, whose rehearsal the App takes as evidence."""


class DeprecationPolicy(_Section):
    min_age: Duration = timedelta(days=14)
    """How long a name stays deprecated before it may go."""
    ignore_paths: Names = ()
    """Globs, from the repository's root, of files that get no deprecation notices."""


class AcceptPolicy(_Section):
    by: AnyCase[Literal["write", "maintain", "admin"]] = "write"
    """The lowest role that may use /lgcompat accept."""
    expires_after: Duration = timedelta(days=14)
    """How long such an acceptance lasts."""


class Accepted(_Section):
    finding: Annotated[Text, AfterValidator(_finding)]
    """The finding's id, such as node-removed:refunds/review."""
    reason: Text
    """Why the harm is acceptable. The report shows it."""
    until: Day
    """The last day on which it holds."""


class GiveUp(_Section):
    finding: Annotated[Text, AfterValidator(_finding)] | None = None
    """The finding whose old threads may be harmed."""
    node: Annotated[Text, AfterValidator(_node)] | None = None
    """Or the node, as graph/node, whose old threads may be harmed by any change."""
    older_than: Duration
    """For how long a thread must not have moved, such as 180d."""
    reason: Text
    """Why these threads no longer matter. The report shows it."""

    @model_validator(mode="after")
    def _names_one(self) -> "GiveUp":
        if (self.finding is None) == (self.node is None):
            raise ValueError("give either `finding` or `node`.")
        return self


class Policy(_Section):
    """How lgcompat gates this repository. Every key is optional."""

    version: Annotated[Literal[1], BeforeValidator(_version)] = 1
    """The version of this file's format."""
    mode: AnyCase[Literal["block", "warn"]] = "block"
    """warn reports everything and blocks nothing."""
    branches: Annotated[Names, AfterValidator(_branches)] = ()
    """The target branches to gate. Empty means the default branch."""
    deployments: Annotated[
        dict[AnyCase[Text], DeploymentPolicy],
        BeforeValidator(
            _by_name, json_schema_input_type=dict[str, DeploymentPolicy | None] | list[str] | str
        ),
    ] = {}
    """The deployments to ask, by name. Empty means all that the operator grants."""
    graphs: dict[Text, GraphPolicy] = {}
    """Settings for single graphs, by id."""
    search: SearchPolicy = SearchPolicy()
    """Where to look for the graphs that no manifest lists."""
    rules: Annotated[dict[RuleName, RuleLevel], BeforeValidator(_distinct)] = {}
    """A level for each rule that should not have its usual one."""
    threads: ThreadPolicy = ThreadPolicy()
    """Which threads count, and whether reports name them."""
    rehearsal: RehearsalPolicy = RehearsalPolicy()
    """How `check --rehearse` runs the project, and whether the App takes its word."""
    require_unreachable: bool = False
    """Block removing a node that the target branch still routes to, even with no thread there."""
    deprecation: DeprecationPolicy = DeprecationPolicy()
    """Notices about deprecated nodes, keys and graphs."""
    accept: AcceptPolicy = AcceptPolicy()
    """Who may accept a finding in a comment, and for how long."""
    accepted: tuple[Accepted, ...] = ()
    """Findings that may merge in spite of their harm."""
    give_up: tuple[GiveUp, ...] = ()
    """Old threads that no longer block, for one finding or one node."""
    trusted_authors: Names = ("dependabot[bot]", "renovate[bot]")
    """Authors without write access whose pull requests may query the deployments."""
