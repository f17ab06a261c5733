"""Check runs."""

from tests.support.github.api.routing import REPO, Routes
from tests.support.github.refusals import Refused, found
from tests.support.github.schemas import reply

routes = Routes()


@routes.on("POST", REPO + "/check-runs", "checks:write")
def create_run(call):
    variant = 0 if call.body.get("status") == "completed" else 1
    body = call.validated(f"ReposOwnerRepoCheckRunsPostBodyOneof{variant}")
    commit = call.repo.git.commit(body["head_sha"])
    if commit is None or commit.sha != body["head_sha"]:
        raise Refused(422, f"No commit found for SHA: {body['head_sha']}")
    call.status = 201
    return reply("CheckRun", call.repo.create_check(call.app, body).facts(call.repo))


@routes.on("PATCH", REPO + r"/check-runs/{id:\d+}", "checks:write")
def update_run(call):
    run = found(call.repo.runs.get(call.number("id")))
    if run.app is not call.app:
        raise Refused(403, "A check run can be changed only by the App that created it.")
    variant = 0 if call.body.get("status") == "completed" else 1
    body = call.validated(f"ReposOwnerRepoCheckRunsCheckRunIdPatchBodyAnyof{variant}")
    return reply("CheckRun", call.repo.update_check(run, body).facts(call.repo))


@routes.on(
    "GET", REPO + "/commits/{ref:.+}/check-runs", "checks:read", "check_name app_id status filter"
)
def list_runs(call):
    runs = call.repo.check_runs(found(call.repo.git.commit(call.path["ref"])).sha)
    if call.query.get("filter", "latest") == "latest":
        runs = {(run.app, run.name): run for run in runs}.values()
    runs = [
        run
        for run in sorted(runs, key=lambda run: -run.id)
        if call.query.get("check_name") in (None, run.name)
        and call.query.get("app_id") in (None, str(run.app.id))
        and call.query.get("status") in (None, run.status)
    ]
    facts = {"total_count": len(runs), "check_runs": [r.facts(call.repo) for r in call.page(runs)]}
    return reply("ReposOwnerRepoCommitsRefCheckRunsGetResponse200", facts)
