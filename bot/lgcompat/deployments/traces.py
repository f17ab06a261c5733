"""When nodes were entered, by a LangSmith project's traces. Only start times are asked for."""

import asyncio
import json
from collections.abc import Collection
from datetime import UTC, datetime
from http import HTTPStatus

from langsmith import APIStatusError, AsyncClient
from langsmith.utils import LangSmithAuthError, LangSmithNotFoundError

from lgcompat.deployments.config import variable
from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal
from lgcompat_rules.lifecycle.standing import Visits
from lgcompat_rules.model.finding import quoted

ENDPOINT = "https://api.smith.langchain.com"
MAX_COUNTED = 5_000
MAX_SECONDS = 30
_PAGE = 1_000


async def visits(
    deployment: Deployment, nodes: Collection[str], since: datetime
) -> dict[str, Visits]:
    """Raises `Refusal`, whose words quote no address and nothing that the service said."""
    parts = "PROJECT", "KEY", "ENDPOINT"
    project, key, endpoint = (variable(deployment.name, f"TRACES_{part}") for part in parts)
    if not deployment.traces_key:
        raise Refusal(f"Set {key} to a LangSmith API key.")
    try:
        # Both are given, or the client would take a key or an address meant for something else.
        client = AsyncClient(
            deployment.traces_endpoint or ENDPOINT, deployment.traces_key, disable_prompt_cache=True
        )
        async with client, asyncio.timeout(MAX_SECONDS):
            id = str((await client.read_project(project_name=deployment.traces_project)).id)
            await client.info()  # or the client would ask in the background, after it has closed
            probe = await client.runs.query(project_ids=[id], min_start_time=since, page_size=1)
            return {
                node: await _count(client, id, node, since, bool(probe.items)) for node in nodes
            }
    except LangSmithAuthError:
        raise Refusal(f"LangSmith refused the key: check {key}.") from None
    except LangSmithNotFoundError:
        raise Refusal(f"LangSmith has no such project: check {project}.") from None
    except TimeoutError:
        raise Refusal(f"LangSmith took more than {MAX_SECONDS} seconds.") from None
    except Exception as error:  # traces are optional, so no failure of theirs may end a check
        cause = quoted(type(error).__name__)
        raise Refusal(
            f"Asking LangSmith failed with {cause}: check {endpoint} and {key}."
        ) from None


async def _count(
    client: AsyncClient, project: str, node: str, since: datetime, traced: bool
) -> Visits:
    name = json.dumps(node, ensure_ascii=False)  # LangGraph names each run after its node
    try:
        starts = await _starts(client, project, f"name:{name}", since)
    except APIStatusError as error:
        if error.status_code != HTTPStatus.NOT_IMPLEMENTED:
            raise
        # Some self-hosted servers know only the older syntax.
        starts = await _starts(client, project, f"eq(name, {name})", since)
    more = len(starts) > MAX_COUNTED
    return Visits(since, len(starts) - more, more, max(starts, default=None), traced)


async def _starts(
    client: AsyncClient, project: str, filter: str, since: datetime
) -> list[datetime]:
    starts: list[datetime] = []
    async for run in client.runs.query(
        project_ids=[project],
        filter=filter,
        min_start_time=since,
        page_size=_PAGE,
        selects=["START_TIME"],
    ):
        starts.append(run.start_time.astimezone(UTC) if run.start_time else since)
        if len(starts) > MAX_COUNTED:
            break
    return starts
