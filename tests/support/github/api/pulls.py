"""Pull requests and their conversations."""

from datetime import datetime

from tests.support.github.accounts import account
from tests.support.github.api.routing import REPO, Routes
from tests.support.github.refusals import Invalid, Refused, found
from tests.support.github.schemas import reply, timestamp

COMMENT_CHARACTERS = 65_536
COMMENT = REPO + r"/issues/comments/{id:\d+}"
CONVERSATION = REPO + r"/issues/{number:\d+}/comments"

routes = Routes()


@routes.on("GET", REPO + "/pulls", "pull_requests:read", "state base direction")
def list_pulls(call):
    pulls = [
        pull
        for pull in reversed(call.repo.pulls)
        if call.query.get("state", "open") in ("all", pull.state)
        and call.query.get("base") in (None, pull.base)
    ]
    if call.query.get("direction") == "asc":
        pulls.reverse()
    return [reply("PullRequestSimple", pull.facts()) for pull in call.page(pulls)]


@routes.on("GET", REPO + r"/pulls/{number:\d+}", "pull_requests:read")
def get_pull(call):
    pull = next((pull for pull in call.repo.pulls if pull.number == call.number("number")), None)
    return reply("PullRequest", found(pull).facts())


@routes.on("GET", CONVERSATION, "pull_requests:read", "since")
def list_comments(call):
    issue = found(call.repo.issues.get(call.number("number")))
    since = timestamp(datetime.fromisoformat(call.query.get("since", "1970-01-01T00:00:00Z")))
    comments = [comment for comment in issue.comments if comment.updated_at >= since]
    return [reply("IssueComment", comment.facts()) for comment in call.page(comments)]


@routes.on("POST", CONVERSATION, "pull_requests:write")
def create_comment(call):
    issue = _writable(call, found(call.repo.issues.get(call.number("number"))))
    text = call.validated("ReposOwnerRepoIssuesIssueNumberCommentsPostBody")["body"]
    if not text.strip() or len(text) > COMMENT_CHARACTERS:
        raise Invalid(f"A comment must have 1 to {COMMENT_CHARACTERS} characters.")
    call.status = 201
    return reply("IssueComment", issue.comment(text, call.app.login, call.app).facts())


@routes.on("POST", COMMENT + "/reactions", "pull_requests:write")
def react(call):
    comment = found(call.repo.comments.get(call.number("id")))
    _writable(call, comment.issue)
    content = call.validated("ReposOwnerRepoIssuesCommentsCommentIdReactionsPostBody")["content"]
    if content not in comment.reactions:
        comment.reactions.append(content)
        call.status = 201
    facts = {"content": content, "user": account(call.app.login), "created_at": timestamp()}
    return reply("Reaction", facts | {"id": call.github.next_id()})


def _writable(call, issue):
    if issue not in call.repo.pulls and call.token.permissions.get("issues") != "write":
        raise Refused(403, "Resource not accessible by integration")
    return issue
