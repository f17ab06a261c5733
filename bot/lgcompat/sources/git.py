"""The commits and the working tree of a local repository."""

import asyncio
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from lgcompat.errors import Refusal
from lgcompat.sources.directory import (
    ENVIRONMENT_MARKS,
    TOOL_DIRECTORIES,
    content_on_disk,
    from_disk,
)
from lgcompat.sources.memory import assembled, blob_id, refuse_if_large
from lgcompat.sources.merge import merged
from lgcompat.sources.plumbing import Git, GitFailure
from lgcompat.sources.revision import KINDS, MAX_FILE_BYTES, Comparison, File, Revision
from lgcompat_rules.model.finding import quoted

_USUAL_BRANCHES = ("main", "master", "trunk", "develop")


class Commit(NamedTuple):
    name: str
    sha: str

    @property
    def label(self) -> str:
        name, short = re.sub("^refs/(heads|tags|remotes)/", "", self.name), self.sha[:7]
        return short if len(name) >= 7 and self.sha.startswith(name) else f"{name} ({short})"


def repository_of(directory: Path) -> "GitRepository | None":
    try:
        top = Git(directory).run("rev-parse", "--show-toplevel")
    except FileNotFoundError:
        return None  # git is not installed
    except GitFailure as failure:
        if "not a git repository" in failure.said:
            return None
        raise
    root = Path(top.decode(errors="surrogateescape").rstrip("\n")).resolve()
    return GitRepository(root) if directory.resolve().is_relative_to(root) else None


class GitRepository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._git = Git(root)

    def find(self, *names: str) -> Commit | None:
        """The first of these that is a commit."""
        for name in filter(str.isprintable, names):
            asked = "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
            if (sha := self._git.line(*asked)) and sha.isalnum():
                return Commit(name, sha)
        return None

    def commit(self, name: str) -> Commit:
        """A branch that was never checked out is found by its plain name too."""
        if found := self.find(name, f"origin/{name}"):
            return found
        raise Refusal(
            f"This clone has no revision {quoted(name)}: check the name, "
            f"or run {quoted(self._fetch_command(name))}."
        )

    def default_branch(self) -> Commit:
        declared = self._git.line("symbolic-ref", "--short", "refs/remotes/origin/HEAD")
        usual = [*_USUAL_BRANCHES, self._git.config.get("init.defaultbranch", "main")]
        names = [declared] if declared else []
        if found := self.find(*names, *(f"origin/{name}" for name in usual), *usual):
            return found
        if self.find("HEAD") is None:
            raise Refusal("This repository has no commit yet: commit first, or pass `--base DIR`.")
        raise Refusal(
            "This clone has no default branch: pass `--base REV`, "
            f"or run {quoted(self._fetch_command('main'))} with your branch for `main`."
        )

    def revision(self, commit: Commit) -> Revision:
        entries = (entry.split("\t", 1) for entry in self._git.records("ls-tree", "-r", commit.sha))
        blobs = {path: (meta.split()[0], meta.split()[2]) for meta, path in entries}
        return self._with_submodules(self._stored(commit.label, blobs), GitRepository._at)

    def working_tree(self) -> Revision:
        """What `git add --all` would commit, less any environment that it would take along."""
        entries = (entry.split("\t", 1) for entry in self._git.records("ls-files", "--stage"))
        index = self._stored("", {path: (meta[:6], meta.split()[1]) for meta, path in entries})
        asked = "diff-files", "--name-status", "--no-renames", "--ignore-submodules=all"
        listing = self._git.records(*asked, filters_off=True)
        touched = dict(zip(listing[1::2], listing[::2], strict=True))
        present = [path for path, status in touched.items() if status != "D"]
        disk = from_disk(self.root, [*present, *self._untracked()], "")
        origins = {path: (index, path) for path in index.files if path not in touched}
        for path, file in disk.files.items():
            same = path in index.files and self._same_but_line_endings(path, file, index)
            origins[path] = index if same else disk, path
        tree = assembled("working tree", origins)
        return self._with_submodules(tree, lambda inner, _: inner.working_tree())

    def superproject(self) -> "GitRepository | None":
        """The repository that has this one as a submodule."""
        with suppress(Refusal):
            if (outer := repository_of(self.root.parent)) and outer.root != self.root:
                path = self.root.relative_to(outer.root).as_posix()
                entries = outer._git.records("ls-files", "--stage", "--", path)
                if any(e.startswith("160000") and e.endswith(f"\t{path}") for e in entries):
                    return outer
        return None

    def _at(self, sha: str) -> Revision | None:
        commit = self.find(sha)
        return self.revision(commit) if commit else None

    def _with_submodules(
        self, revision: Revision, content: Callable[["GitRepository", str], Revision | None]
    ) -> Revision:
        """Each submodule that is checked out, and has the commit, gives way to its files."""
        opened = {
            path: inner
            for path, file in revision.files.items()
            if file.kind == "submodule" and (repository := self._submodule(path))
            if (inner := content(repository, file.blob))
        }
        if not opened:
            return revision
        origins = {path: (revision, path) for path in revision.files if path not in opened}
        for at, inner in opened.items():
            origins |= {f"{at}/{path}": (inner, path) for path in inner.files}
        return assembled(revision.label, origins)

    def _submodule(self, path: str) -> "GitRepository | None":
        directory = self.root / path
        with suppress(Refusal):
            inner = repository_of(directory) if (directory / ".git").exists() else None
            return inner if inner and inner.root == directory else None  # not behind a symlink
        return None

    async def comparison(self, base: Commit, head: Commit | None, merge: bool = True) -> Comparison:
        """`base` with the result of merging `head`, or else the working tree, into it."""
        tip = self.revision(base)
        change = self.revision(head) if head else self.working_tree()
        ancestor = self._ancestor(base, head) if merge else base.sha
        # Merging an older commit would change nothing. Whoever names one means to roll back.
        if ancestor == base.sha or (head and ancestor == head.sha):
            comparison = Comparison(tip, change, merged=merge and ancestor == base.sha)
        else:
            comparison = await merged(self.revision(Commit(ancestor, ancestor)), tip, change)

        async def revision_at(ref: str) -> Revision:
            return self.revision(self.find(f"refs/remotes/origin/{ref}") or self.commit(ref))

        async def base_as_of(when: datetime) -> Revision | None:
            return await asyncio.to_thread(self._as_of, base, when)

        return replace(comparison, revision_at=revision_at, base_as_of=base_as_of)

    def _ancestor(self, base: Commit, head: Commit | None) -> str:
        # In the middle of a merge, the working tree has two parents.
        parents = [head] if head else [self.commit("HEAD"), self.find("MERGE_HEAD")]
        if sha := self._git.line("merge-base", base.sha, *(p.sha for p in parents if p)):
            return sha
        if self._shallow():
            raise Refusal(
                f"This clone is too shallow to merge with {quoted(base.name)}: run "
                "`git fetch --unshallow origin`, or set `fetch-depth: 0` on actions/checkout."
            )
        raise Refusal(
            f"The change shares no history with {quoted(base.name)}: "
            "pass another `--base`, or `--no-merge` to compare the two as they are."
        )

    def _shallow(self) -> bool:
        return self._git.line("rev-parse", "--is-shallow-repository") == "true"

    def _fetch_command(self, name: str) -> str:
        fetch = "git fetch --unshallow origin" if self._shallow() else "git fetch origin"
        branch = name.removeprefix("refs/remotes/").removeprefix("origin/")
        is_sha = len(name) >= 7 and set(name) <= set("0123456789abcdef")
        asked = "check-ref-format", "--normalize", f"refs/heads/{branch}"
        if is_sha or not name.isprintable() or not self._git.line(*asked):
            return fetch
        return f"{fetch} {shlex.quote(f'{branch}:refs/remotes/origin/{branch}')}"

    def _as_of(self, base: Commit, when: datetime) -> Revision | None:
        before = f"--min-age={int(when.timestamp())}"
        then = self._git.line("rev-list", "-1", "--first-parent", before, base.sha)
        if not then and self._shallow():
            raise Refusal(
                f"This clone is too shallow to show {when:%Y-%m-%d}: run "
                "`git fetch --unshallow origin`, or set `fetch-depth: 0` on actions/checkout."
            )
        return self.revision(Commit(then, then)) if then else None

    def _untracked(self) -> Iterator[str]:
        asked = "ls-files", "--others", "--exclude-standard"
        paths = self._git.records(*asked, *(f"--exclude={name}/" for name in TOOL_DIRECTORIES))
        environments = tuple(
            path[: path.index(f"/{mark}") + 1]
            for mark in ENVIRONMENT_MARKS
            for path in paths
            if f"/{mark}/" in f"{path}/"
        )
        return (path for path in paths if not path.startswith(environments))

    def _same_but_line_endings(self, path: str, file: File, index: Revision) -> bool:
        if file.kind != "file" or file.size is None or file.size > MAX_FILE_BYTES:
            return False
        content = content_on_disk(self.root, path).replace(b"\r\n", b"\n")
        return index.files[path][::2] == (blob_id(content), "file")

    def _stored(self, label: str, blobs: Mapping[str, tuple[str, str]]) -> Revision:
        """From each path's mode and hash."""
        # In a partial clone, asking for the size of an absent blob is an error.
        sizes = {} if self._git.partial else self._sizes({blob for _, blob in blobs.values()})
        files = {
            path: File(blob, sizes.get(blob), KINDS.get(mode, "file"))
            for path, (mode, blob) in blobs.items()
        }

        async def read(paths: Sequence[str]) -> list[bytes]:
            return await asyncio.to_thread(self._contents, [(path, files[path]) for path in paths])

        return Revision(label, files, read)

    def _sizes(self, blobs: Collection[str]) -> dict[str, int]:
        asked = "cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"
        rows = map(str.split, self._git.run(*asked, stdin="\n".join(blobs)).decode().splitlines())
        return {blob: int(size) for blob, size in rows if size.isdigit()}

    def _contents(self, files: Sequence[tuple[str, File]]) -> list[bytes]:
        sizes = {file.blob: file.size for _, file in files if file.size is not None}
        try:
            if unsized := {file.blob for _, file in files} - sizes.keys():
                sizes |= self._sizes(unsized)
        except GitFailure:
            pass  # reported below, by the file's name
        for path, file in files:
            if file.kind == "submodule":
                raise Refusal(f"{quoted(path)} is a submodule: run `git submodule update --init`.")
            if file.blob not in sizes:
                raise Refusal(
                    f"This clone lacks the content of {quoted(path)}: "
                    "run `git fetch --refetch --no-filter origin`."
                )
            refuse_if_large(path, sizes[file.blob])
        output = self._git.run("cat-file", "--batch", stdin="\n".join(f.blob for _, f in files))
        contents, start = [], 0
        for _, file in files:
            start = output.index(b"\n", start) + 1
            contents.append(output[start : start + sizes[file.blob]])
            start += sizes[file.blob] + 1
        return contents
