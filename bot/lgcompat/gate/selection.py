"""Which of the deployments at hand a check asks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lgcompat.deployments.config import UNNAMED
from lgcompat.deployments.store import Deployment
from lgcompat.gate.options import Options
from lgcompat.policy.model import DeploymentPolicy, Policy


@dataclass(frozen=True)
class Selection:
    asked: Sequence[tuple[Deployment, DeploymentPolicy]]
    missing: Mapping[str, DeploymentPolicy]  # that the policy needs, but that are not connected
    unasked: Sequence[str]  # that are connected or in the policy, but that this check passes over

    @property
    def refs(self) -> list[str | None]:
        """The refs that these deployments run. None is the target branch."""
        settings = [*(wanted for _, wanted in self.asked), *self.missing.values()]
        return list(dict.fromkeys(wanted.deployed for wanted in settings)) or [None]


def select(deployments: Sequence[Deployment], policy: Policy, options: Options) -> Selection:
    named = {name.replace("-", "_"): name for name in policy.deployments}
    given = {deployment.name.replace("-", "_"): deployment for deployment in deployments}
    if options.handpicked and len(named) == 1:  # a URL with no name can only mean that one
        named.setdefault(UNNAMED, *named.values())
    asked = [
        (deployment, policy.deployments.get(named.get(key, ""), DeploymentPolicy()))
        for key, deployment in given.items()
        if key in named or not named or options.handpicked
    ]
    absent = {name: policy.deployments[name] for key, name in named.items() if key not in given}
    if options.handpicked:
        meant = {named.get(key) for key in given}
        return Selection(asked, {}, [name for name in absent if name not in meant])
    return Selection(
        asked, absent, [d.name for key, d in given.items() if named and key not in named]
    )
