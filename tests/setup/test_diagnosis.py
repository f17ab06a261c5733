from dataclasses import replace

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.sqlite import SqliteSaver

from lgcompat.cli import main
from tests.support.github import GitHub


class Installed:
    """A set-up with nothing wrong, for a test to spoil."""

    def __init__(self, github, tmp_path, capsys):
        self.github, self.file, self._capsys = github, tmp_path / "app.env", capsys
        self.app = github.create_app()
        self.repo = github.create_repo("acme/agents", {"README.md": ""})
        self.installation = self.app.install(self.repo)
        self.repo.require("lgcompat (main)", app=self.app)
        self.last_delivery_got(202)
        with SqliteSaver.from_conn_string(str(tmp_path / "threads.db")) as saver:
            thread = {"configurable": {"thread_id": "1", "checkpoint_ns": ""}}
            saver.put(thread, empty_checkpoint(), {}, {})
        self.variables = self.app.environ() | {
            "LGCOMPAT_DEPLOYMENT_PROD_URL": f"sqlite:///{tmp_path}/threads.db",
            "LGCOMPAT_DEPLOYMENT_PROD_REPOS": "acme/agents",
        }

    def last_delivery_got(self, status):
        self.app.deliveries[-1] = replace(self.app.deliveries[-1], status_code=status)

    def test(self, **saved_as):
        """The exit status, and the lines that are not `ok`."""
        text = "".join(f'{name}="{value}"\n' for name, value in self.variables.items())
        self.file.write_text(text, **saved_as)
        with pytest.raises(SystemExit) as exit:
            main(["setup", "--test", "--env-file", str(self.file)])
        self.output, self.errors = self._capsys.readouterr()
        lines = [" ".join(line.split()) for line in self.output.splitlines()]
        return exit.value.code, [line for line in lines if not line.startswith("ok")]


@pytest.fixture
def installed(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with GitHub(tmp_path) as github:
        yield Installed(github, tmp_path, capsys)


@pytest.mark.parametrize("classic", [False, True])
def test_a_whole_setup_passes_and_nothing_is_changed(installed, classic):
    installed.repo.classic_protection = classic
    assert installed.test() == (0, [])
    assert "acme/agents: `lgcompat (main)` is a required check." in installed.output
    assert "Deployment prod: SQLite shows 1 thread." in installed.output
    writes = [request.path for request in installed.github.requests if request.method != "GET"]
    assert writes == [f"/app/installations/{installed.installation.id}/access_tokens"]


def test_a_file_saved_on_windows(installed):
    assert installed.test(encoding="utf-8-sig", newline="\r\n") == (0, [])
    assert installed.test(encoding="utf-16") == (2, [])
    assert "is not UTF-8" in installed.errors


def another_apps_key(s):
    s.variables["LGCOMPAT_PRIVATE_KEY"] = s.github.create_app("other").private_key


def no_deployment(s):
    s.variables = s.app.environ()


def missing_database(s):
    s.variables["LGCOMPAT_DEPLOYMENT_PROD_URL"] += ".gone"


def misspelt_grant(s):
    s.variables["LGCOMPAT_DEPLOYMENT_PROD_REPOS"] = "acme/agent"


@pytest.mark.parametrize(
    ("spoil", "status", "said"),
    [
        (another_apps_key, 1, "error Credentials: GitHub refused them"),
        (lambda s: s.app.permissions.update(checks="read"), 1, "error Permissions: Add checks"),
        (lambda s: s.app.events.remove("merge_group"), 1, "Add the merge_group event"),
        (lambda s: s.installation.permissions.pop("issues"), 1, "must approve issues: read"),
        (lambda s: s.installation.suspend(), 1, "error Installation acme: It is suspended"),
        (lambda s: s.installation.uninstall(), 1, "/apps/lgcompat/installations/new"),
        (lambda s: s.last_delivery_got(401), 1, "the App's LGCOMPAT_WEBHOOK_SECRET"),
        (lambda s: s.last_delivery_got(0), 1, "did not answer the last delivery"),
        (lambda s: s.github.fail("GET", "/app$", 503, times=9), 1, "answered with status 503"),
        (no_deployment, 1, "error Deployments: None"),
        (missing_database, 1, "error Deployment prod:"),
        (misspelt_grant, 0, "LGCOMPAT_DEPLOYMENT_PROD_REPOS names no repository"),
        (lambda s: s.repo.required.clear(), 0, "warning acme/agents: A red check can still merge"),
        (lambda s: s.repo.require("lgcompat (main)"), 0, "but not from this App"),
    ],
)
def test_each_flaw_is_named(installed, spoil, status, said):
    spoil(installed)
    code, lines = installed.test()
    assert code == status
    assert any(said in line for line in lines), lines


def test_missing_settings_are_listed_before_github_is_asked(installed):
    del installed.variables["LGCOMPAT_WEBHOOK_SECRET"]
    assert installed.test() == (2, [])
    assert "LGCOMPAT_WEBHOOK_SECRET is not set" in installed.errors
    assert installed.github.requests == []
