"""A repository, and what people do in one."""

from tests.support.github.accounts import account
from tests.support.github.background import atomic
from tests.support.github.checks import CheckRun
from tests.support.github.comments import Issue
from tests.support.github.deploys import Deploy
from tests.support.github.git import Git
from tests.support.github.pulls import Pull
from tests.support.github.schemas import timestamp

NO_COMMIT = "0" * 40


class Repo:
    def __init__(self, github, full_name, private, default_branch):
        self.github = github
        self.id = github.next_id()
        self.full_name = full_name
        self.owner, self.name = full_name.split("/")
        self.private = private
        self.archived = False
        self.default_branch = default_branch
        self.api_url = f"{github.api_url}/repos/{full_name}"
        self.html_url = f"{github.url}/{full_name}"
        self.git = Git(github.directory / f"{full_name}.git")
        self.git.run("symbolic-ref", "HEAD", f"refs/heads/{default_branch}")
        self.roles = {"dev": "write", "admin": "admin"}
        self.required = {}  # branch -> check name -> the App that must post it, or None
        self.classic_protection = False  # where the API shows them: there, or in a ruleset
        self.issues = {}
        self.comments = {}
        self.queues = {}
        self.deploys = []
        self.workflow_runs = []
        self.runs = {}
        self.check_writes = []
        self._suites = {}

    def grant(self, login, role):
        self.roles[login] = role

    def role_of(self, login):
        return self.roles.get(login, "none" if self.private else "read")

    def require(self, name, branch=None, app=None):
        self.required.setdefault(branch or self.default_branch, {})[name] = app

    # Branches

    def tip(self, branch=None):
        return self.git.refs.get(f"refs/heads/{branch or self.default_branch}")

    @atomic
    def commit(self, files, branch=None, message="Change files", when=None, author="dev"):
        """`files` maps a path to text, bytes, a Symlink, a Submodule, or None to delete it."""
        branch = branch or self.default_branch
        parents = [tip] if (tip := self.tip(branch)) else []
        sha = self.git.write(files, parents, author=author, message=message, when=when)
        self.force_push(branch, sha, by=author)
        return sha

    @atomic
    def create_branch(self, branch, start=None):
        self.force_push(branch, self.git.commit(start or self.default_branch).sha)

    @atomic
    def force_push(self, branch, sha, by="dev"):
        """Moves a branch anywhere, or deletes it if `sha` is None."""
        self._push(f"refs/heads/{branch}", sha, by)
        for pull in self.pulls:
            if sha and pull.branch == branch and not pull.fork:
                pull.follow(sha)

    @atomic
    def tag(self, name, sha):
        self._push(f"refs/tags/{name}", sha, "dev")

    def _push(self, ref, sha, by):
        before = self.git.refs.get(ref)
        self.git.set_ref(ref, sha)
        head = sha and self.commit_summary(sha)
        self.announce(
            "push",
            by,
            ref=ref,
            before=before or NO_COMMIT,
            after=sha or NO_COMMIT,
            created=not before,
            deleted=not sha,
            forced=bool(before and sha and self.git.merge_base(before, sha) != before),
            head_commit=head,
            commits=[head] if head else [],
            pusher={"name": by},
        )

    # Pull requests

    @property
    def pulls(self):
        return [issue for issue in list(self.issues.values()) if isinstance(issue, Pull)]

    def open_pulls_at(self, sha):
        return [pull for pull in self.pulls if pull.head_sha == sha and pull.state == "open"]

    @atomic
    def open_pull(
        self,
        files=None,
        *,
        head=None,
        base=None,
        branch=None,
        title="Change the graph",
        author="dev",
        fork=False,
    ):
        """Proposes `files` as a commit on `head` (by default the base), or `head` alone."""
        base = base or self.default_branch
        number = len(self.issues) + 1
        branch = branch or f"change-{number}"
        sha = self.git.commit(head or base).sha
        if files is not None:
            # The number keeps two equal changes, made in the same second, from sharing a commit.
            sha = self.git.write(files, [sha], author=author, message=f"{title} ({number})")
        if not fork and self.tip(branch) != sha:
            self.force_push(branch, sha, by=author)
        pull = Pull(self, author, title, base=base, branch=branch, head_sha=sha, fork=fork)
        pull.announce("opened")
        return pull

    @atomic
    def stack(self, *pulls):
        """Joins pull requests into a stack, lowest first."""
        for pull in pulls:
            pull.stack = pulls
        for pull in pulls:
            pull.announce("stacked", stack=pull.facts()["stack"])

    @atomic
    def comment_on_issue(self, body, author="dev"):
        return Issue(self, author, "A question").comment(body, author)

    # Check runs

    @atomic
    def check_runs(self, sha):
        """The present state of each run on a commit, oldest first."""
        return [run for run in self.runs.values() if run.head_sha == sha]

    @atomic
    def create_check(self, app, body):
        suite = self._suites.setdefault((app.id, body["head_sha"]), self.github.next_id())
        return self.update_check(
            CheckRun(self.github.next_id(), body["head_sha"], app, suite), body
        )

    @atomic
    def update_check(self, before, body):
        run = before.written(body, version=self.github.next_id())
        self.runs[run.id] = run
        self.check_writes.append(run)
        if not before.version:
            self._announce_check(run, "created", run.app.login)
        if "conclusion" in body:
            self._announce_check(run, "completed", run.app.login)
        return run

    @atomic
    def rerun(self, run, by="dev"):
        self._announce_check(run, "rerequested", by)

    @atomic
    def rerun_suite(self, run, by="dev"):
        suite = run.facts(self)["check_suite"] | {"head_commit": self.commit_summary(run.head_sha)}
        self.announce("check_suite", by, only=run.app, action="rerequested", check_suite=suite)

    def _announce_check(self, run, action, by):
        facts = {"action": action, "check_run": self.runs[run.id].facts(self)}
        self.announce("check_run", by, only=run.app, **facts)

    # Deployments

    @atomic
    def record_deployment(self, environment, ref):
        """A deployment that succeeded without asking anyone."""
        deploy = Deploy(self, environment, ref)
        deploy.go_live()
        return deploy

    @atomic
    def deploy(self, environment, ref=None):
        deploy = Deploy(self, environment, ref or self.default_branch)
        deploy.request_review()
        return deploy

    # What GitHub says about it

    def announce(self, event, by, /, only=None, **facts):
        facts |= {"repository": self.facts(), "sender": account(by)}
        for app in [only] if only else self.github.apps:
            if installation := app.installation_on(self):
                installation.notify(event, facts)

    def facts(self):
        return {
            "id": self.id,
            "name": self.name,
            "full_name": self.full_name,
            "owner": account(self.owner, "Organization"),
            "private": self.private,
            "visibility": "private" if self.private else "public",
            "archived": self.archived,
            "default_branch": self.default_branch,
            "url": self.api_url,
            "html_url": self.html_url,
        }

    def fork_facts(self, login):
        full_name = f"{login}/{self.name}"
        return self.facts() | {
            "id": account(full_name)["id"],
            "full_name": full_name,
            "owner": account(login),
            "fork": True,
            "url": f"{self.github.api_url}/repos/{full_name}",
            "html_url": f"{self.github.url}/{full_name}",
        }

    def commit_summary(self, sha):
        """A commit as webhooks describe it."""
        commit = self.git.commit(sha)
        person = {"name": commit.author, "email": f"{commit.author}@example.com"}
        return {
            "id": sha,
            "tree_id": commit.tree,
            "message": commit.message,
            "timestamp": timestamp(commit.when),
            "author": person,
            "committer": person,
        }
