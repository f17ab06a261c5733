"""What GitHub is asked to register: app.yaml, with one operator's addresses."""

import re
from dataclasses import dataclass
from importlib.resources import files
from ipaddress import ip_address
from typing import Any

import yaml
from yarl import URL

from lgcompat.app.settings import api_url, site_url
from lgcompat.errors import Refusal

NAME_CHARACTERS = 34
TEMPLATE: dict[str, Any] = yaml.safe_load(files(__package__).joinpath("app.yaml").read_bytes())


@dataclass(frozen=True)
class AppPlan:
    github: URL  # the REST API
    server: URL  # where `lgcompat serve` will run
    organization: str  # empty for the person's own account

    @property
    def webhook(self) -> URL:
        return self.server / "webhook"

    @property
    def form(self) -> URL:
        """The page of GitHub's that takes a manifest."""
        site = URL(site_url(str(self.github)))
        owner = site / "organizations" / self.organization if self.organization else site
        return owner / "settings/apps/new"

    def manifest(self, redirect: URL) -> dict[str, Any]:
        # A name is unique across GitHub. Its form lets the person change this one.
        name = "-".join(filter(None, (TEMPLATE["name"], self.organization)))
        return TEMPLATE | {
            "name": name[:NAME_CHARACTERS],
            "url": str(self.server),
            "hook_attributes": {"url": str(self.webhook), "active": True},
            "redirect_url": str(redirect),
        }


def plan(github: str, server: str, organization: str) -> AppPlan:
    """From the command's options, as people type them."""
    try:
        api = URL(api_url(_with_scheme(github)))
    except ValueError as invalid:
        raise Refusal(f"`--github-url` {invalid}.") from None
    organization = organization.strip().removeprefix("@")
    if not re.fullmatch(r"[\w-]*", organization, re.ASCII):
        raise Refusal("`--org` takes the organization's login, such as `acme`.")
    return AppPlan(api, _server(server), organization)


def _server(typed: str) -> URL:
    try:
        url = URL(_with_scheme(typed))
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.query:
        raise Refusal(
            "`--url` must be the address at which `lgcompat serve` will run, "
            "such as https://lgcompat.example.com."
        )
    if _is_this_machine(url.host):
        raise Refusal(
            f"GitHub cannot send webhooks to {url.host}: "
            "pass a `--url` that it can reach, such as your server's or a tunnel's."
        )
    return url.with_path(url.path.rstrip("/").removesuffix("/webhook"))


def _with_scheme(typed: str) -> str:
    return typed.strip() if "://" in typed else f"https://{typed.strip()}"


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
