"""Workflow runs and their artifacts."""

from aiohttp import web

from tests.support.github.api.routing import REPO, Routes
from tests.support.github.refusals import found
from tests.support.github.schemas import reply

routes = Routes()


@routes.on("GET", REPO + "/actions/runs", "actions:read", "head_sha")
def list_runs(call):
    runs = [run for run in call.repo.workflow_runs[::-1] if run.sha == call.query["head_sha"]]
    listed = [reply("WorkflowRun", run.facts()) for run in call.page(runs)]
    return {"total_count": len(runs), "workflow_runs": listed}


@routes.on("GET", REPO + r"/actions/runs/{id:\d+}/artifacts", "actions:read")
def list_artifacts(call):
    run = found(next((r for r in call.repo.workflow_runs if r.id == call.number("id")), None))
    listed = [
        reply("Artifact", {"id": id, "name": name, "size_in_bytes": len(archive), "expired": False})
        for id, (name, archive) in run.artifacts.items()
    ]
    return {"total_count": len(listed), "artifacts": call.page(listed)}


@routes.on("GET", REPO + r"/actions/artifacts/{id:\d+}/zip", "actions:read")
def download_artifact(call):
    id = call.number("id")
    run = found(next((run for run in call.repo.workflow_runs if id in run.artifacts), None))
    call.github.downloads[id] = run.artifacts[id][1]
    call.status, call.headers["location"] = 302, f"{call.github.url}/storage/{id}"


async def storage(github, request):
    return web.Response(body=github.downloads[int(request.match_info["id"])])
