"""Deployments to an environment, held by a deployment protection rule."""

from tests.support.github.accounts import account
from tests.support.github.refusals import Invalid, Refused
from tests.support.github.schemas import timestamp

NOTES = 10
COMMENT_CHARACTERS = 1024


class Deploy:
    def __init__(self, repo, environment, ref):
        self.repo = repo
        self.id = repo.github.next_id()
        self.run_id = repo.github.next_id()
        self.environment = environment
        self.ref = ref
        self.sha = repo.git.commit(ref).sha
        self.created_at = timestamp()
        self.statuses = []
        self.review = None
        self.comment = None
        self.notes = []
        self.set_status("queued")
        repo.deploys.append(self)

    def set_status(self, state):
        status = {"id": self.repo.github.next_id(), "state": state, "created_at": timestamp()}
        self.statuses.append(status | {"environment": self.environment})

    def go_live(self):
        self.set_status("success")
        self.retire_others()

    def retire_others(self):
        """GitHub does this after a success, at times so late that it hits a newer deployment."""
        for other in self.repo.deploys:
            alike = other is not self and other.environment == self.environment
            if alike and other.statuses[-1]["state"] == "success":
                other.set_status("inactive")

    def request_review(self):
        callback = f"{self.repo.api_url}/actions/runs/{self.run_id}/deployment_protection_rule"
        self.repo.announce(
            "deployment_protection_rule",
            "dev",
            action="requested",
            event="push",
            environment=self.environment,
            sha=self.sha,
            ref=self.ref,
            deployment=self.facts(),
            deployment_callback_url=callback,
            pull_requests=[],
        )

    def receive(self, body):
        comment = body.get("comment", "")
        if body["environment_name"] != self.environment:
            raise Invalid("This run does not wait for that environment.")
        if len(comment) > COMMENT_CHARACTERS:
            raise Invalid(f"A comment may have at most {COMMENT_CHARACTERS} characters.")
        if self.review:
            raise Refused(422, "No pending custom deployment requests to approve or reject.")
        if "state" not in body:
            if len(self.notes) == NOTES:
                raise Invalid(f"A deployment may get at most {NOTES} status reports.")
            self.notes.append(comment)
            return
        if body["state"] == "approved":
            self.go_live()
        else:
            self.set_status("failure")
        self.comment, self.review = comment, body["state"]

    def wait_for_review(self, timeout=60):
        github = self.repo.github
        return github.wait_until(
            lambda: self.review, timeout, lambda: f"no review; violations: {github.violations}"
        )

    def facts(self):
        return {
            "id": self.id,
            "sha": self.sha,
            "ref": self.ref,
            "task": "deploy",
            "environment": self.environment,
            "creator": account("dev"),
            "created_at": self.created_at,
            "updated_at": self.statuses[-1]["created_at"],
            "url": f"{self.repo.api_url}/deployments/{self.id}",
            "statuses_url": f"{self.repo.api_url}/deployments/{self.id}/statuses",
        }
