"""A bare git repository, driven through git's plumbing."""

import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

ENVIRON = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True)
class Symlink:
    target: str


@dataclass(frozen=True)
class Submodule:
    sha: str


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: str
    when: datetime
    message: str


class Git:
    def __init__(self, path: Path):
        path.mkdir(parents=True)
        self.path = path
        self.refs = {}
        self._commits = {}
        self.run("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        self._objects = subprocess.Popen(
            ["git", "cat-file", "--batch"],
            cwd=path,
            env=ENVIRON,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def close(self):
        self._objects.communicate()

    def run(self, *arguments, input=b"", check=True):
        return subprocess.run(
            ["git", *arguments],
            cwd=self.path,
            env=ENVIRON,
            input=input,
            stdout=subprocess.PIPE,
            check=check,
        )

    def words(self, *arguments):
        return self.run(*arguments, check=False).stdout.decode().split()

    def read(self, name):
        """The sha, type and content of the object that `name` gives, or None."""
        if "\n" in name:
            return None
        self._objects.stdin.write(f"{name}\n".encode())
        self._objects.stdin.flush()
        header = self._objects.stdout.readline().decode().split()
        if header[-1] in ("missing", "ambiguous"):
            return None
        sha, kind, size = header
        return sha, kind, self._objects.stdout.read(int(size) + 1)[:-1]

    def commit(self, name):
        """The commit that a sha, branch or tag names, or None."""
        if name in self._commits:
            return self._commits[name]
        if not (found := self.read(f"{name}^{{commit}}")):
            return None
        sha, _, content = found
        header, _, message = content.decode().partition("\n\n")
        fields = [line.split() for line in header.splitlines()]
        parents = tuple(field[1] for field in fields if field[0] == "parent")
        _, author, _, seconds, _ = fields[-1]
        when = datetime.fromtimestamp(int(seconds), UTC)
        self._commits[sha] = Commit(sha, fields[0][1], parents, author, when, message.strip())
        return self._commits[sha]

    def entries(self, tree, recursive):
        """(mode, type, sha, size, path) for each entry of a tree."""
        listing = self.run("ls-tree", "-z", "-l", *(("-r", "-t") if recursive else ()), tree)
        lines = (line.partition("\t") for line in listing.stdout.decode().split("\0")[:-1])
        return [(*fields.split(), path) for fields, _, path in lines]

    def set_ref(self, ref, sha):
        if sha is None:
            self.run("update-ref", "-d", ref)
            del self.refs[ref]
        else:
            self.run("update-ref", ref, sha)
            self.refs[ref] = sha

    def write(self, files, parents, *, author, message, when=None, tree=None):
        """Commits `files` over `tree`, or else over the first parent. Moves no branch."""
        seconds = int((when or datetime.now(UTC)).timestamp())
        stream = [
            b"commit refs/written\nmark :1\n",
            f"committer {author} <{author}@example.com> {seconds} +0000\n".encode(),
            _data(message.encode()),
            *(f"{'merge' if n else 'from'} {sha}\n".encode() for n, sha in enumerate(parents)),
            f'M 040000 {tree} ""\n'.encode() if tree else b"",
            *(_change(path, content) for path, content in files.items()),
            b"\nget-mark :1\n",
        ]
        imported = self.run("fast-import", "--quiet", "--force", input=b"".join(stream))
        return imported.stdout.decode().strip()

    def merged_tree(self, ours, theirs):
        """The tree of the merge, or None if it conflicts."""
        merge = self.run("merge-tree", "--write-tree", ours, theirs, check=False)
        return None if merge.returncode else merge.stdout.decode().strip()

    def merge_base(self, one, other):
        return next(iter(self.words("merge-base", one, other)), None)


def _data(content):
    return b"data %d\n%s\n" % (len(content), content)


def _change(path, content):
    escaped = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    match content:
        case None:
            return f'D "{escaped}"\n'.encode()
        case Submodule(sha):
            return f'M 160000 {sha} "{escaped}"\n'.encode()
        case Symlink(target):
            return f'M 120000 inline "{escaped}"\n'.encode() + _data(target.encode())
        case str():
            content = content.encode()
    return f'M 100644 inline "{escaped}"\n'.encode() + _data(content)
