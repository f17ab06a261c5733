"""Which job a webhook asks for. Events are hints: they come late, twice or not at all."""

import re
from collections.abc import Mapping
from typing import Any

from gidgethub.sansio import Event

from lgcompat.app import comments, jobs
from lgcompat.app.repository import GATED_EVENTS

# No sweep can find these in a repository's present state, so a lost one is asked for again.
IRREPLACEABLE = {
    ("issue_comment", "created"),
    ("deployment_protection_rule", "requested"),
    ("check_run", "rerequested"),
    ("check_suite", "rerequested"),
}


def job_for(event: Event) -> jobs.Job | None:
    data = event.data
    if "installation" not in data:
        return None
    origin = {"installation": data["installation"]["id"], "delivery": event.delivery_id}
    if repository := data.get("repository"):
        origin |= {"repository_id": repository["id"], "repository": repository["full_name"]}

    match event.event, data.get("action"):
        case "pull_request", "opened" | "synchronize" | "stacked":
            pull = data["pull_request"]
            return jobs.CheckPull(**origin, number=pull["number"], expected=pull["head"]["sha"])
        case "pull_request", "reopened":
            # Nothing kept its old result fresh while it was closed.
            return jobs.CheckPull(**origin, number=data["pull_request"]["number"], announce=True)
        case "pull_request", "edited" if "base" in (data.get("changes") or {}):
            return jobs.CheckPull(**origin, number=data["pull_request"]["number"], announce=True)
        case "pull_request", "closed":
            # Its pass may need withdrawing, and another pull request may have shared its commit.
            return jobs.SweepRepository(**origin)
        case "push", _ if data["ref"].startswith("refs/heads/") and not data.get("deleted"):
            branch = data["ref"].removeprefix("refs/heads/")
            default = branch == repository["default_branch"]
            return jobs.SweepRepository(**origin, pushed=branch, default=default)
        case "merge_group", "checks_requested":
            return jobs.CheckGroup(**origin, commit=data["merge_group"]["head_sha"], expected=True)
        case "check_run" | "check_suite", "rerequested":
            return jobs.RerunCommit(**origin, commit=data[event.event]["head_sha"])
        case "workflow_run", "completed" if data["workflow_run"]["event"] in GATED_EVENTS:
            run = data["workflow_run"]
            path, queued = run["path"].partition("@")[0], run["event"] == "merge_group"
            return jobs.NoteWorkflow(**origin, commit=run["head_sha"], workflow=path, queued=queued)
        case "issue_comment", "created":
            return _comment(origin, data)
        case "deployment_protection_rule", "requested":
            return _deploy(origin, data)
        case "installation", "created" | "unsuspend":
            return jobs.SweepInstallation(**origin)
        case "installation_repositories", "added":
            added = tuple(each["id"] for each in data["repositories_added"])
            return jobs.SweepInstallation(**origin, only=added)
    return None


def _comment(origin: Mapping[str, Any], data: Mapping[str, Any]) -> jobs.Job | None:
    comment = data["comment"]
    if "pull_request" not in data["issue"] or comment["user"]["type"] == "Bot":
        return None
    commands = comments.parse(comment["body"] or "")
    if not commands:
        return None
    return jobs.AnswerComment(
        **origin,
        number=data["issue"]["number"],
        comment=comment["id"],
        author=comment["user"]["login"],
        written=comment["created_at"],
        commands=tuple(commands),
    )


def _deploy(origin: Mapping[str, Any], data: Mapping[str, Any]) -> jobs.Job:
    # Only the run's number is taken from the callback, so a token goes to no host but GitHub's.
    run = re.search(r"/actions/runs/(\d+)/", data["deployment_callback_url"])
    if not run:
        raise ValueError("the callback names no workflow run")
    heads = {(pull["head"]["repo"] or {}).get("id") for pull in data.get("pull_requests") or ()}
    by_pull = (data.get("event") or "") in ("pull_request", "pull_request_review")
    return jobs.ReviewDeploy(
        **origin,
        run=int(run[1]),
        environment=data["environment"],
        commit=data.get("sha") or data["deployment"]["sha"],
        from_fork=by_pull and heads != {origin["repository_id"]},
    )
