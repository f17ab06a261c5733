"""Issues and their comments. To GitHub, a pull request's conversation is an issue."""

from tests.support.github.accounts import account
from tests.support.github.background import atomic
from tests.support.github.schemas import timestamp


class Issue:
    def __init__(self, repo, author, title):
        self.github = repo.github
        self.repo = repo
        self.id = self.github.next_id()
        self.number = len(repo.issues) + 1
        self.author = author
        self.title = title
        self.state = "open"
        self.created_at = self.updated_at = timestamp()
        self.comments = []
        repo.issues[self.number] = self

    @property
    def replies(self):
        return [comment for comment in self.comments if comment.app]

    @atomic
    def comment(self, body, author="dev", app=None):
        comment = Comment(self, body, author, app)
        self.comments.append(comment)
        self.repo.comments[comment.id] = comment
        comment.announce("created")
        return comment

    def issue_facts(self):
        return {
            "id": self.id,
            "number": self.number,
            "title": self.title,
            "state": self.state,
            "user": account(self.author),
            "created_at": self.created_at,
            "updated_at": self.updated_at,
            "url": f"{self.repo.api_url}/issues/{self.number}",
        }


class Comment:
    def __init__(self, issue, body, author, app):
        self.github = issue.github
        self.id = self.github.next_id()
        self.issue = issue
        self.body = body
        self.author = author
        self.app = app
        self.reactions = []
        self.created_at = self.updated_at = timestamp()

    def __repr__(self):
        return f"{self.author}: {self.body!r} {self.reactions}"

    @atomic
    def edit(self, body):
        changes = {"body": {"from": self.body}}
        self.body, self.updated_at = body, timestamp()
        self.announce("edited", changes=changes)

    def announce(self, action, **facts):
        facts |= {"action": action, "issue": self.issue.issue_facts(), "comment": self.facts()}
        self.issue.repo.announce("issue_comment", self.author, **facts)

    def facts(self):
        repo, number = self.issue.repo, self.issue.number
        return {
            "id": self.id,
            "body": self.body,
            "user": account(self.author),
            # What a private member of the organisation shows as, whatever their rights.
            "author_association": "CONTRIBUTOR",
            "performed_via_github_app": self.app and self.app.facts(),
            "created_at": self.created_at,
            "updated_at": self.updated_at,
            "url": f"{repo.api_url}/issues/comments/{self.id}",
            "issue_url": f"{repo.api_url}/issues/{number}",
            "html_url": f"{repo.html_url}/issues/{number}#issuecomment-{self.id}",
        }
