"""Tests a set-up from end to end, and changes nothing."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import aiohttp
from gidgethub import HTTPException

from lgcompat.app.ledger import check_name
from lgcompat.app.settings import Settings
from lgcompat.deployments.config import variable
from lgcompat.deployments.connect import connect
from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal
from lgcompat.setup.manifest import TEMPLATE
from lgcompat.sources.github_client import GitHubClient, InstallationClient, Unavailable

MAX_REPOSITORIES = 50  # of an installation; each costs two requests
MAX_THREADS = 1000
DEPLOYMENT_SECONDS = 60

Json = Mapping[str, Any]


@dataclass(frozen=True)
class Result:
    level: Literal["ok", "warning", "error"]
    subject: str
    sentence: str  # unless all is well, with the next step


async def diagnose(settings: Settings) -> AsyncIterator[Result]:
    async with aiohttp.ClientSession(trust_env=True) as session:
        variables = settings.variables
        github = GitHubClient(
            session,
            variables.github_url,
            app_id=str(variables.app_id),
            private_key=variables.private_key,
        )
        try:
            async for result in _github(github, settings):
                yield result
        except Unavailable as failure:
            yield Result("error", "GitHub", f"{failure} Is it at `{variables.github_url}`?")
        except HTTPException as refusal:
            yield Result("error", "GitHub", f"It refused a request: {refusal}.")
    for deployment in settings.deployments:
        yield await _deployment(deployment)
    if not settings.deployments:
        names = f"{variable('<name>', 'URL')} and _REPOS"
        yield Result("error", "Deployments", f"None, so no thread can be seen: set {names}.")


async def _github(github: GitHubClient, settings: Settings) -> AsyncIterator[Result]:
    try:
        app = await github.getitem("/app")
    except HTTPException:
        yield Result(
            "error",
            "Credentials",
            "GitHub refused them: LGCOMPAT_PRIVATE_KEY must be a key of the App LGCOMPAT_APP_ID, "
            "and this machine's clock must be right.",
        )
        return
    yield Result("ok", "Credentials", f"GitHub knows them as the App {app['name']}.")
    yield _permissions(app)
    yield await _webhook(github)

    installations = [each async for each in github.getiter("/app/installations?per_page=100")]
    if not installations:
        link = f"{app['html_url']}/installations/new"
        yield Result("error", "Installation", f"The App is on no repository: install it at {link}")
        return
    reached: set[str] = set()
    for installation in installations:
        async for result in _installation(github, settings, app, installation, reached):
            yield result
    for deployment in settings.deployments:
        if deployment.name not in reached:
            repos = variable(deployment.name, "REPOS")
            sentence = f"{repos} names no repository that the App is installed on."
            yield Result("warning", f"Deployment {deployment.name}", sentence)


def _lacking(holder: Json) -> list[str]:
    """The permissions and events of app.yaml that an App or an installation does not have."""
    permissions = [
        f"{name}: {level}"
        for name, level in TEMPLATE["default_permissions"].items()
        if holder["permissions"].get(name) not in (level, "write")
    ]
    # `checks: write` brings the two check events whether or not they are listed.
    events = set(TEMPLATE["default_events"]) - {*holder["events"], "check_run", "check_suite"}
    return permissions + [f"the {event} event" for event in sorted(events)]


def _permissions(app: Json) -> Result:
    if lacking := _lacking(app):
        sentence = f"Add {', '.join(lacking)} in the App's settings, under Permissions & events."
        return Result("error", "Permissions", sentence)
    return Result("ok", "Permissions", "The App has every permission and event that it needs.")


async def _webhook(github: GitHubClient) -> Result:
    """GitHub's own log shows whether it reaches the server, which a request from here cannot."""
    url = (await github.getitem("/app/hook/config")).get("url")
    deliveries = await github.getitem("/app/hook/deliveries?per_page=1")
    if not deliveries:
        return Result("warning", "Webhook", f"Nothing was sent to {url} lately: push a commit.")
    status = deliveries[0]["status_code"]
    if 200 <= status < 300:
        return Result("ok", "Webhook", f"{url} took the last delivery.")
    if status == 401:
        cause = "refused the last delivery: give the server the App's LGCOMPAT_WEBHOOK_SECRET"
    else:
        answer = f"answered {status} to" if status else "did not answer"
        cause = f"{answer} the last delivery: start `lgcompat serve` there"
    return Result("error", "Webhook", f"{url} {cause}, then push a commit.")


async def _installation(
    github: GitHubClient, settings: Settings, app: Json, installation: Json, reached: set[str]
) -> AsyncIterator[Result]:
    """Adds to `reached` the names of the deployments that its repositories may use."""
    account = installation["account"]
    subject = f"Installation {account.get('login') or account['slug']}"
    if installation["suspended_at"]:
        yield Result("error", subject, f"It is suspended: see {installation['html_url']}")
        return
    if lacking := _lacking(installation):
        if lacking != _lacking(app):
            sentence = f"An owner must approve {', '.join(lacking)} at {installation['html_url']}"
            yield Result("error", subject, sentence)
        if "contents" not in installation["permissions"]:
            return

    client = InstallationClient(github, installation["id"])
    listing = client.getiter("/installation/repositories?per_page=100", iterable_key="repositories")
    repositories = [each async for each in listing if not each.get("archived")]
    granted = {each["full_name"]: settings.granted(each["full_name"]) for each in repositories}
    reached.update(deployment.name for each in granted.values() for deployment in each)

    served = [each for each in repositories if granted[each["full_name"]]]
    for repository in served[:MAX_REPOSITORIES]:
        yield await _required_check(client, app["id"], repository)
    if len(served) > MAX_REPOSITORIES:
        sentence = f"Only {MAX_REPOSITORIES} of its {len(served)} repositories were looked at."
        yield Result("warning", subject, sentence)
    if bare := [name for name, deployments in granted.items() if not deployments]:
        names = ", ".join(bare[:5]) + (f" and {len(bare) - 5} more" if len(bare) > 5 else "")
        sentence = f"No deployment's _REPOS lists {names}: a breaking change there is unknown."
        yield Result("warning", subject, sentence)


async def _required_check(github: GitHubClient, app_id: int, repository: Json) -> Result:
    subject, branch = repository["full_name"], repository["default_branch"]
    name = check_name(branch)
    sources = [app async for check, app in _requirements(github, subject, branch) if check == name]
    if app_id in sources:
        return Result("ok", subject, f"`{name}` is a required check.")
    if sources:
        sentence = f"`{name}` is required, but not from this App: choose the App as its source."
        return Result("warning", subject, sentence)
    sentence = f"A red check can still merge: require `{name}` under Settings > Rules."
    return Result("warning", subject, sentence)


async def _requirements(
    github: GitHubClient, repository: str, branch: str
) -> AsyncIterator[tuple[str, int | None]]:
    """Each check that classic protection or a ruleset requires, and the App it is pinned to."""
    where = {"repository": repository, "branch": branch}
    try:
        classic = await github.getitem("/repos/{+repository}/branches/{branch}", where)
        for check in classic["protection"].get("required_status_checks", {}).get("checks", ()):
            yield check["context"], check["app_id"]
        async for rule in github.getiter("/repos/{+repository}/rules/branches/{branch}", where):
            for check in rule.get("parameters", {}).get("required_status_checks", ()):
                yield check["context"], check.get("integration_id")
    except HTTPException:  # an empty repository, or a plan without rulesets
        return


async def _deployment(deployment: Deployment) -> Result:
    subject = f"Deployment {deployment.name}"
    try:
        async with asyncio.timeout(DEPLOYMENT_SECONDS), connect(deployment) as store:
            kind, threads = store.kind, await store.count(up_to=MAX_THREADS)
    except Refusal as refusal:
        return Result("error", subject, str(refusal))
    except TimeoutError:
        return Result("error", subject, f"It did not answer within {DEPLOYMENT_SECONDS} seconds.")
    if not threads:
        sentence = (
            f"{kind} shows no thread, so a breaking change is unknown. "
            "If there are threads, use credentials that may read all of them."
        )
        return Result("warning", subject, sentence)
    seen = f"at least {MAX_THREADS:,}" if threads >= MAX_THREADS else str(threads)
    return Result("ok", subject, f"{kind} shows {seen} {'thread' if threads == 1 else 'threads'}.")
