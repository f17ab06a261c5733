import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import httpx
import pytest

from lgcompat.app.settings import load
from lgcompat.errors import Refusal
from lgcompat.setup.credentials import reserved, variables
from lgcompat.setup.manifest import TEMPLATE, plan
from tests.support.github import GitHub

SERVER = "https://lgcompat.example.com"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def setup(github, tmp_path, *options):
    """The running command, and the address of its page."""
    command = [sys.executable, "-m", "lgcompat", "setup", "--url", SERVER, "--no-browser"]
    with subprocess.Popen(
        [*command, "--github-url", github.api_url, *options],
        env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "no_proxy": "127.0.0.1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert "Register the App" in process.stderr.readline()
            yield process, process.stderr.readline().strip()
        finally:
            process.kill()


def submit(client, page):
    """Posts a page's form as it stands."""
    action = unescape(re.search(r'action="(.*?)"', page.text)[1])
    inputs = re.findall(r'name="(\w+)" value="(.*?)"', page.text)
    return client.post(page.url.join(action), data={name: unescape(v) for name, v in inputs})


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_a_person_registers_the_app_in_a_browser(tmp_path):
    from playwright.sync_api import sync_playwright

    with (
        GitHub(tmp_path) as github,
        setup(github, tmp_path, "--org", "acme") as (process, address),
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        page.set_default_timeout(120_000)
        page.goto(address)
        page.get_by_role("button", name="Continue on GitHub").click()
        page.get_by_label("Name").fill("Acme <b>gate</b>")
        page.get_by_role("button", name="Create GitHub App for acme").click()
        page.get_by_role("heading", name="Acme <b>gate</b> is registered").wait_for()

        [app] = github.apps
        link = page.get_by_role("link").get_attribute("href")
        assert link == f"{github.url}/apps/{app.slug}/installations/new"
        assert app.webhook_secret not in page.content()
        assert process.wait(60) == 0


def test_the_credentials_are_saved_for_the_server_even_if_github_fails_at_first(tmp_path, client):
    file = tmp_path / "lgcompat" / "app.env"
    with GitHub(tmp_path, enterprise=True) as github, setup(github, tmp_path) as (process, address):
        back = submit(client, submit(client, client.get(address))).headers["location"]
        github.fail("POST", "/conversions", 502)
        assert "Reload this page" in client.get(back).text
        assert "lgcompat is registered" in client.get(back).text
        output, errors = process.communicate(timeout=60)

    [app] = github.apps
    assert (process.returncode, errors, stat.S_IMODE(file.stat().st_mode)) == (0, "", 0o600)
    assert (app.hook_url, app.events) == (f"{SERVER}/webhook", TEMPLATE["default_events"])
    assert f"/github-apps/{app.slug}/installations/new" in output
    assert app.webhook_secret not in output

    sourced = subprocess.check_output(["sh", "-c", 'set -a; . "$0"; env', file], text=True)
    for lines in (sourced, file.read_text()):  # docker takes the file's lines as they are
        environ = dict(re.findall(r"^(LGCOMPAT_\w+)=(.*)", lines, re.MULTILINE))
        assert load(environ) == load(variables(file)) == load(app.environ())


def test_only_the_printed_address_works_and_cancelling_leaves_nothing(tmp_path, client):
    with GitHub(tmp_path) as github, setup(github, tmp_path) as (process, address):
        origin, state = address.split("/?")
        assert client.get(origin).status_code == 403
        assert client.get(f"{origin}/done?code=abc&state=é").status_code == 403
        assert github.requests == []
        assert "used up or too old" in client.get(f"{origin}/done?code=abc&{state}").text

        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, list((tmp_path / "lgcompat").iterdir())) == (130, [])


def test_saved_credentials_are_never_overwritten(tmp_path):
    file = tmp_path / "app.env"
    file.write_text("LGCOMPAT_APP_ID=1\n")
    with pytest.raises(Refusal, match="exists already"), reserved(file):
        pass
    with pytest.raises(Refusal, match="cannot be created"), reserved(file / "below"):
        pass
    assert file.read_text() == "LGCOMPAT_APP_ID=1\n"


@pytest.mark.parametrize(
    ("typed", "api", "site"),
    [
        ("github.com", "https://api.github.com", "https://github.com"),
        ("https://api.github.com/", "https://api.github.com", "https://github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("git.example.com", "https://git.example.com/api/v3", "https://git.example.com"),
    ],
)
def test_githubs_addresses(typed, api, site):
    planned = plan(typed, SERVER, "@acme")
    assert str(planned.github) == api
    assert str(planned.form) == f"{site}/organizations/acme/settings/apps/new"


@pytest.mark.parametrize("typed", ["lgcompat.example.com", f"{SERVER}/", f" {SERVER}/webhook/"])
def test_the_servers_address_as_people_type_it(typed):
    assert str(plan("github.com", typed, "").webhook) == f"{SERVER}/webhook"


@pytest.mark.parametrize(
    ("server", "organization", "cause"),
    [
        ("http://localhost:8080", "", "cannot send webhooks"),
        ("http://[::1]", "", "cannot send webhooks"),
        ("ftp://example.com", "", "`--url` must be"),
        ("https://example.com:port", "", "`--url` must be"),
        (SERVER, "acme/agents", "`--org` takes"),
    ],
)
def test_options_that_cannot_work(server, organization, cause):
    with pytest.raises(Refusal, match=cause):
        plan("github.com", server, organization)


def test_the_docs_list_the_manifests_permissions():
    page = (Path(__file__).parents[2] / "docs/setup.md").read_text()
    listed = dict(re.findall(r"^\| `(\w+)` \| (read|write) \|", page, re.MULTILINE))
    assert listed == TEMPLATE["default_permissions"]
