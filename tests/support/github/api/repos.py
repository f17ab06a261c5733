"""A repository's settings, its people and its deployments."""

from tests.support.github.accounts import PERMISSION_OF_ROLE, account
from tests.support.github.api.routing import REPO, Routes
from tests.support.github.refusals import found
from tests.support.github.schemas import reply

routes = Routes()


@routes.on("GET", REPO, "metadata:read")
def get_repository(call):
    return reply("FullRepository", call.repo.facts())


@routes.on("GET", REPO + "/collaborators/{login}/permission", "metadata:read")
def get_permission(call):
    role = call.repo.role_of(call.path["login"])
    user = account(call.path["login"]) | {"role_name": role}
    facts = {"permission": PERMISSION_OF_ROLE[role], "role_name": role, "user": user}
    return reply("RepositoryCollaboratorPermission", facts)


@routes.on("GET", REPO + "/rules/branches/{branch:.+}", "metadata:read")
def list_branch_rules(call):
    checks = [
        {"context": name} | ({"integration_id": app.id} if app else {})
        for name, app in call.repo.required.get(call.path["branch"], {}).items()
    ]
    rule = {"type": "required_status_checks", "parameters": {"required_status_checks": checks}}
    in_ruleset = checks and not call.repo.classic_protection
    return [reply("RepositoryRuleDetailedOneof8", rule)] if in_ruleset else []


@routes.on("GET", REPO + "/deployments", "deployments:read", "environment sha ref")
def list_deployments(call):
    deploys = [
        deploy
        for deploy in reversed(call.repo.deploys)
        if all(
            call.query.get(k) in (None, getattr(deploy, k)) for k in ("environment", "sha", "ref")
        )
    ]
    return [reply("Deployment", deploy.facts()) for deploy in call.page(deploys)]


@routes.on("GET", REPO + r"/deployments/{id:\d+}/statuses", "deployments:read")
def list_deployment_statuses(call):
    deploy = found(next((d for d in call.repo.deploys if d.id == call.number("id")), None))
    return [reply("DeploymentStatus", status) for status in call.page(deploy.statuses[::-1])]


@routes.on("POST", REPO + r"/actions/runs/{id:\d+}/deployment_protection_rule", "deployments:write")
def review_deployment(call):
    deploy = found(next((d for d in call.repo.deploys if d.run_id == call.number("id")), None))
    required = "State" if "state" in call.body else "Comment"
    deploy.receive(call.validated(f"ReviewCustomGates{required}Required"))
    call.status = 204
