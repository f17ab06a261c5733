"""What is left to do once the App is registered, for the terminal and the page alike."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from lgcompat.setup.manifest import AppPlan


@dataclass(frozen=True)
class Step:
    what: str
    link: str = ""
    code: str = ""


def remaining(plan: AppPlan, app_page: str, env_file: Path) -> tuple[Step, ...]:
    file = shlex.quote(str(env_file))
    return (
        Step(
            "Grant it your deployments. Add lines like these to that file:",
            code="LGCOMPAT_DEPLOYMENT_PROD_URL=https://agents.example.com\n"
            "LGCOMPAT_DEPLOYMENT_PROD_API_KEY=...\n"
            f"LGCOMPAT_DEPLOYMENT_PROD_REPOS={plan.organization or 'OWNER'}/REPOSITORY",
        ),
        Step(
            f"Start it with those variables, behind `{plan.server}`:",
            code=f"(set -a; . {file}; lgcompat serve)",
        ),
        Step("Install it on your repositories:", link=f"{app_page}/installations/new"),
        Step(
            "Open a pull request. Once its check has passed, require `lgcompat (main)`, with your"
            " branch's name and this App as its source, under Settings > Rules."
        ),
        Step("Test the whole set-up:", code=f"lgcompat setup --test --env-file {file}"),
    )
