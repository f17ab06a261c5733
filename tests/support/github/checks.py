"""Check runs, with the limits that GitHub enforces and its schemas do not."""

import time
from dataclasses import dataclass, field, replace

from tests.support.github.refusals import Invalid
from tests.support.github.schemas import timestamp

PASSING = ("success", "neutral", "skipped")
OUTPUT_BYTES = 65_535
ANNOTATION_BYTES = 65_536
TITLE_CHARACTERS = 255


@dataclass(frozen=True)
class CheckRun:
    """One state of a run. A write makes a new one, with a higher `version`."""

    id: int
    head_sha: str
    app: object = field(repr=False)
    suite: int = field(repr=False)
    version: int = 0
    name: str = ""
    status: str = "queued"
    conclusion: str | None = None
    title: str | None = None
    summary: str | None = None
    text: str | None = field(default=None, repr=False)
    annotations: tuple = field(default=(), repr=False)
    external_id: str = ""
    details_url: str = field(default="", repr=False)
    started_at: str = field(default_factory=timestamp, repr=False)
    completed_at: str | None = field(default=None, repr=False)
    written_at: float = field(default=0.0, repr=False)  # by `time.monotonic`

    def written(self, body, version):
        output = body.get("output", {})
        _check_limits(output)
        plain = ("name", "status", "conclusion", "external_id", "details_url", "started_at")
        changes = {key: body[key] for key in plain if key in body}
        changes |= {key: output[key] for key in ("title", "summary", "text") if key in output}
        changes["annotations"] = (*self.annotations, *output.get("annotations", ()))
        if body.get("conclusion") == "stale":
            raise Invalid("Only GitHub can mark a check run as stale.")
        if body.get("conclusion") == "action_required" and not (
            body.get("details_url") or self.details_url
        ):
            raise Invalid("A check run that requires action must give its details_url.")
        if "conclusion" in body:
            changes |= {
                "status": "completed",
                "completed_at": body.get("completed_at", timestamp()),
            }
        elif body.get("status") == "completed" or "completed_at" in body:
            raise Invalid("A completed check run needs a conclusion.")
        elif self.status == "completed" and "status" in body:
            raise Invalid("A completed check run cannot be started again.")
        return replace(self, version=version, written_at=time.monotonic(), **changes)

    def facts(self, repo):
        # GitHub lists no pull request from a fork here.
        pulls = [p.facts() for p in repo.open_pulls_at(self.head_sha) if not p.fork]
        app = self.app.facts()
        suite = {"id": self.suite, "head_sha": self.head_sha, "app": app, "pull_requests": pulls}
        return {
            "id": self.id,
            "name": self.name,
            "head_sha": self.head_sha,
            "status": self.status,
            "conclusion": self.conclusion,
            "external_id": self.external_id,
            "details_url": self.details_url,
            "started_at": self.started_at,
            "completed_at": self.completed_at,
            "url": f"{repo.api_url}/check-runs/{self.id}",
            "html_url": f"{repo.html_url}/runs/{self.id}",
            "output": {
                "title": self.title,
                "summary": self.summary,
                "text": self.text,
                "annotations_count": len(self.annotations),
            },
            "app": app,
            "check_suite": suite,
            "pull_requests": pulls,
        }


def _check_limits(output):
    _at_most(OUTPUT_BYTES, output, "summary", "text")
    annotations = output.get("annotations", ())
    if any(len(each.get("title", "")) > TITLE_CHARACTERS for each in (output, *annotations)):
        raise Invalid(f"A title may have at most {TITLE_CHARACTERS} characters.")
    for annotation in annotations:
        _at_most(ANNOTATION_BYTES, annotation, "message", "raw_details")
        start, end = annotation["start_line"], annotation["end_line"]
        if not 1 <= start <= end:
            raise Invalid(f"An annotation cannot span lines {start} to {end}.")
        if start != end and annotation.keys() & {"start_column", "end_column"}:
            raise Invalid("An annotation of several lines cannot have columns.")


def _at_most(limit, fields, *keys):
    for key in keys:
        if len(fields.get(key, "").encode()) > limit:
            raise Invalid(f"{key} exceeds a maximum bytesize of {limit}")


class Checked:
    """Something that merges only if the required checks pass on its `head_sha`."""

    def check(self, name=None):
        runs = [run for run in self.repo.check_runs(self.head_sha) if name in (None, run.name)]
        return runs[-1] if runs else None

    def wait_for_check(self, conclusion=None, *, name=None, after=None, timeout=60):
        """The newest run on the head, once it has concluded and is newer than `after`."""

        def concluded():
            run = self.check(name)
            fresh = run and run.conclusion and (after is None or run.version > after.version)
            return run if fresh and conclusion in (None, run.conclusion) else None

        def explain():
            return f"the check is {self.check(name)}; violations: {self.repo.github.violations}"

        return self.repo.github.wait_until(concluded, timeout, explain)

    @property
    def can_merge(self):
        return not self.blockers

    def failing_checks(self, branch):
        """Only the newest run of a name counts, and only from the App that it is pinned to."""
        runs = self.repo.check_runs(self.head_sha)
        for name, app in self.repo.required.get(branch, {}).items():
            named = [run for run in runs if run.name == name and app in (None, run.app)]
            if not named:
                yield f'Required check "{name}" is expected.'
            elif (outcome := named[-1].conclusion or named[-1].status) not in PASSING:
                yield f'Required check "{name}" has not passed ({outcome}).'
