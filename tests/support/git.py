"""A real git repository with a working tree."""

import os
import subprocess
from pathlib import Path

# The developer's own settings, such as signing or a default branch, stay out of it.
ENVIRON = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "dev",
    "GIT_AUTHOR_EMAIL": "dev@example.com",
    "GIT_COMMITTER_NAME": "dev",
    "GIT_COMMITTER_EMAIL": "dev@example.com",
}


def write(root, files):
    """None deletes a file."""
    for path, content in files.items():
        file = Path(root, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            file.unlink()
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(root)


class Repo:
    def __init__(self, path, branch="main"):
        self.path = Path(path)
        if not (self.path / ".git").exists():
            self.path.mkdir(parents=True, exist_ok=True)
            self.git("init", "--quiet", "--initial-branch", branch)

    def git(self, *args, **environ):
        command = ["git", *map(str, args)]
        env = os.environ | ENVIRON | environ
        return subprocess.check_output(command, cwd=self.path, env=env, text=True).strip()

    def write(self, files):
        write(self.path, files)

    def commit(self, files=None, when=None):
        self.write(files or {})
        self.git("add", "--all")
        dates = {"GIT_COMMITTER_DATE": when.isoformat()} if when else {}
        self.git("commit", "--quiet", "--allow-empty", "--message", "Change", **dates)
        return self.git("rev-parse", "HEAD")

    def switch(self, *args):
        self.git("switch", "--quiet", *args)

    def clone(self, path, *flags):
        self.git("clone", "--quiet", *flags, self.path.as_uri(), path)
        return Repo(path)
