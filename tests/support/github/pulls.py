"""Pull requests, the merge queue, and the answer to "can this merge?"."""

from tests.support.github.background import atomic
from tests.support.github.checks import Checked
from tests.support.github.comments import Issue
from tests.support.github.schemas import timestamp

CONFLICT = "This branch has conflicts that must be resolved."


class MergeRefused(Exception):
    pass


class Pull(Issue, Checked):
    def __init__(self, repo, author, title, *, base, branch, head_sha, fork):
        super().__init__(repo, author, title)
        self.base = base
        self.branch = branch
        self.fork = fork
        self.fork_deleted = False
        self.stack = ()
        self.merged_at = None
        self._move_to(head_sha)

    def __repr__(self):
        return f"{self.repo.full_name}#{self.number}"

    @property
    def merged(self):
        return self.merged_at is not None

    @property
    def target(self):
        """The branch whose rules hold: in a stack, the base of the lowest pull request."""
        return self.stack[0].base if self.stack else self.base

    @atomic
    def push(self, files, message="Revise the change", when=None):
        sha = self.repo.git.write(
            files, [self.head_sha], author=self.author, message=message, when=when
        )
        self.force_push(sha)
        return sha

    @atomic
    def force_push(self, sha):
        if self.fork:
            self.follow(sha)
        else:
            self.repo.force_push(self.branch, sha, by=self.author)

    def follow(self, sha):
        if self.state == "open":
            before = self.head_sha
            self._move_to(sha)
            self.announce("synchronize", before=before, after=sha)

    @atomic
    def retarget(self, base):
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self._base_sha}}}
        self.base, self._base_sha = base, self.repo.tip(base)
        self.announce("edited", changes=changes)

    @atomic
    def close(self):
        self.state = "closed"
        self.announce("closed")

    @atomic
    def reopen(self):
        self.state = "open"
        self._move_to(self.head_sha if self.fork else self.repo.tip(self.branch))
        self.announce("reopened")

    @property
    @atomic
    def blockers(self):
        if self.state != "open":
            return ["This pull request is closed."]
        conflicts = [] if self._merged_tree(self.repo.tip(self.target)) else [CONFLICT]
        return [*conflicts, *self.failing_checks(self.target)]

    @atomic
    def merge(self):
        """Merges this pull request, and with it those below it in its stack."""
        landing = self.stack[: self.stack.index(self) + 1] if self.stack else [self]
        landing = [pull for pull in landing if not pull.merged or pull is self]
        if blockers := [blocker for pull in landing for blocker in pull.blockers]:
            raise MergeRefused(" ".join(blockers))
        sha = self.merge_commit(onto=self.repo.tip(self.target))
        for pull in landing:
            pull.mark_merged()
        self.repo.force_push(self.target, sha)
        return sha

    @atomic
    def enqueue(self):
        if blockers := self.blockers:
            raise MergeRefused(" ".join(blockers))
        return QueueEntry(self)

    def merge_commit(self, onto):
        if not (tree := self._merged_tree(onto)):
            raise MergeRefused(CONFLICT)
        message = f"Merge pull request #{self.number} from {self.branch}"
        parents = [onto, self.head_sha]
        return self.repo.git.write({}, parents, author="web-flow", message=message, tree=tree)

    def mark_merged(self):
        self.merged_at = timestamp()
        self.close()

    def announce(self, action, **facts):
        self.updated_at = timestamp()
        facts |= {"action": action, "number": self.number, "pull_request": self.facts()}
        self.repo.announce("pull_request", self.author, **facts)

    def _merged_tree(self, onto):
        return self.repo.git.merged_tree(onto, self.head_sha)

    def _move_to(self, sha):
        self.head_sha = sha
        # As on GitHub, `base.sha` is a snapshot that lags behind the branch.
        self._base_sha = self.repo.tip(self.base)
        self.repo.git.set_ref(f"refs/pull/{self.number}/head", sha)

    def issue_facts(self):
        url = f"{self.repo.api_url}/pulls/{self.number}"
        return super().issue_facts() | {"pull_request": {"url": url}}

    def facts(self):
        base_repo = self.repo.facts()
        head_repo = self.repo.fork_facts(self.author) if self.fork else base_repo
        facts = super().issue_facts() | {
            "url": f"{self.repo.api_url}/pulls/{self.number}",
            "html_url": f"{self.repo.html_url}/pull/{self.number}",
            "author_association": "CONTRIBUTOR",
            "merged": self.merged,
            "merged_at": self.merged_at,
            "mergeable_state": "unknown",
            "base": _end(self.base, self._base_sha, base_repo),
            "head": _end(self.branch, self.head_sha, head_repo),
        }
        if self.fork_deleted:
            facts["head"]["repo"] = None
        if self.stack:
            facts["stack"] = {
                "base": {"ref": self.target, "sha": self.repo.tip(self.target)},
                "size": len(self.stack),
                "position": self.stack.index(self) + 1,
            }
        return facts


def _end(branch, sha, repo):
    owner = repo["owner"]
    label = f"{owner['login']}:{branch}"
    return {"ref": branch, "sha": sha, "repo": repo, "user": owner, "label": label}


class QueueEntry(Checked):
    """A pull request merged onto the entry before it. Passing lands the earlier ones too."""

    def __init__(self, pull):
        self.github, self.repo, self.pull = pull.github, pull.repo, pull
        self.base = pull.target
        self._queue = self.repo.queues.setdefault(self.base, [])
        self.base_sha = self._queue[-1].head_sha if self._queue else self.repo.tip(self.base)
        self.head_sha = pull.merge_commit(onto=self.base_sha)
        self._branch = f"gh-readonly-queue/{self.base}/pr-{pull.number}-{self.base_sha}"
        self.head_ref = f"refs/heads/{self._branch}"
        self._queue.append(self)
        self.repo.force_push(self._branch, self.head_sha)
        self._announce("checks_requested")

    @property
    @atomic
    def blockers(self):
        if self not in self._queue:
            return ["This entry has left the queue."]
        return list(self.failing_checks(self.base))

    @atomic
    def merge(self):
        if blockers := self.blockers:
            raise MergeRefused(" ".join(blockers))
        for entry in self._queue[: self._queue.index(self) + 1]:
            entry._leave("merged")
            entry.pull.mark_merged()
        self.repo.force_push(self.base, self.head_sha)
        return self.head_sha

    @atomic
    def destroy(self):
        """Takes the entry out, and returns the entries that are built anew behind it."""
        later = self._queue[self._queue.index(self) + 1 :]
        self._leave("dequeued")
        for entry in later:
            entry._leave("invalidated")
        return [QueueEntry(entry.pull) for entry in later]

    def _leave(self, reason):
        self._queue.remove(self)
        self.repo.force_push(self._branch, None)
        self._announce("destroyed", reason=reason)

    def _announce(self, action, **facts):
        group = {
            "head_sha": self.head_sha,
            "head_ref": self.head_ref,
            "base_sha": self.base_sha,
            "base_ref": f"refs/heads/{self.base}",
            "head_commit": self.repo.commit_summary(self.head_sha),
        }
        self.repo.announce(
            "merge_group", self.pull.author, action=action, merge_group=group, **facts
        )
