"""Refs, commits, trees and blobs."""

import base64
from datetime import datetime

from tests.support.github.accounts import account
from tests.support.github.api.routing import REPO, Routes
from tests.support.github.refusals import Refused, found
from tests.support.github.schemas import reply, timestamp

READ = "contents:read"
COMPARED_FILES = 300
FILE_STATUS = {"A": "added", "D": "removed"}

routes = Routes()


@routes.on("GET", REPO + "/git/ref/{ref:.+}", READ)
def get_ref(call):
    ref = f"refs/{call.path['ref']}"
    return _ref(ref, found(call.repo.git.refs.get(ref)))


@routes.on("GET", REPO + "/git/matching-refs/{prefix:.*}", READ)
def list_refs(call):
    refs = sorted(call.repo.git.refs.items())
    return [_ref(ref, sha) for ref, sha in refs if ref.startswith(f"refs/{call.path['prefix']}")]


@routes.on("GET", REPO + "/git/trees/{name:.+}", READ, "recursive")
def get_tree(call):
    sha, _, _ = found(call.repo.git.read(f"{call.path['name']}^{{tree}}"))
    recursive = "recursive" in call.query  # whatever its value
    entries = call.repo.git.entries(sha, recursive)
    kept = entries[: call.github.tree_limit] if recursive else entries
    tree = [
        {"path": path, "mode": mode, "type": kind, "sha": entry}
        | ({"size": int(size)} if kind == "blob" else {})
        for mode, kind, entry, size, path in kept
    ]
    return reply("GitTree", {"sha": sha, "tree": tree, "truncated": len(kept) < len(entries)})


@routes.on("GET", REPO + "/git/blobs/{sha:[0-9a-f]{40}}", READ)
def get_blob(call):
    sha, _, content = found(call.repo.git.read(f"{call.path['sha']}^{{blob}}"))
    encoded = base64.encodebytes(content).decode()  # in lines, as GitHub sends it
    return reply(
        "Blob", {"sha": sha, "size": len(content), "encoding": "base64", "content": encoded}
    )


@routes.on("GET", REPO + "/commits", READ, "sha path since until")
def list_commits(call):
    git, query = call.repo.git, call.query
    start = found(git.commit(query.get("sha", call.repo.default_branch)))
    paths = [query["path"]] if "path" in query else []
    since = datetime.fromisoformat(query.get("since", "1970-01-01T00:00:00Z"))
    until = datetime.fromisoformat(query.get("until", "2100-01-01T00:00:00Z"))
    history = git.words("rev-list", start.sha, "--", *paths)
    shas = [sha for sha in history if since <= git.commit(sha).when <= until]
    return [reply("Commit", _commit(call, sha)) for sha in call.page(shas)]


@routes.on("GET", REPO + "/commits/{ref:.+}", READ)
def get_commit(call):
    if call.repo.git.commit(call.path["ref"]) is None:
        raise Refused(422, f"No commit found for SHA: {call.path['ref']}")
    return reply("Commit", _commit(call, call.path["ref"]))


@routes.on("GET", REPO + "/compare/{range:.+}", READ)
def compare(call):
    git = call.repo.git
    base, head = (found(git.commit(name)).sha for name in call.path["range"].split("..."))
    if (ancestor := git.merge_base(base, head)) is None:
        raise Refused(404, f"No common ancestor between {base} and {head}.")
    sides = git.words("rev-list", "--reverse", "--left-right", f"{base}...{head}")
    ahead = [side[1:] for side in sides if side.startswith(">")]
    behind = len(sides) - len(ahead)
    status = [["identical", "behind"], ["ahead", "diverged"]][bool(ahead)][bool(behind)]
    changes = git.run("diff-tree", "-r", "-z", "--name-status", ancestor, head).stdout.decode()
    fields = changes.split("\0")[:-1]
    files = [
        {"filename": path, "status": FILE_STATUS.get(letter, "modified")}
        for letter, path in zip(fields[::2], fields[1::2], strict=True)
    ]
    facts = {
        "base_commit": _commit(call, base),
        "merge_base_commit": _commit(call, ancestor),
        "status": status,
        "ahead_by": len(ahead),
        "behind_by": behind,
        "total_commits": len(ahead),
        "commits": [_commit(call, sha) for sha in call.page(ahead)],
        "files": files[:COMPARED_FILES],
    }
    return reply("CommitComparison", facts)


@routes.on("GET", REPO + "/branches/{branch:.+}", READ)
def get_branch(call):
    name = call.path["branch"]
    commit = _commit(call, found(call.repo.tip(name)))
    required = call.repo.required.get(name, {}) if call.repo.classic_protection else {}
    checks = [{"context": check, "app_id": app and app.id} for check, app in required.items()]
    facts = {
        "name": name,
        "commit": commit,
        "protected": name in call.repo.required,
        "protection": {"required_status_checks": {"contexts": list(required), "checks": checks}},
    }
    return reply("BranchWithProtection", facts)


def _ref(ref, sha):
    return reply("GitRef", {"ref": ref, "object": {"type": "commit", "sha": sha}})


def _commit(call, name):
    commit = found(call.repo.git.commit(name))
    email = f"{commit.author}@example.com"
    person = {"name": commit.author, "email": email, "date": timestamp(commit.when)}
    lineage = {"sha": commit.sha, "parents": [{"sha": sha} for sha in commit.parents]}
    details = {"author": person, "committer": person, "message": commit.message}
    return lineage | {
        "author": account(commit.author),
        "commit": lineage | details | {"tree": {"sha": commit.tree}},
    }
