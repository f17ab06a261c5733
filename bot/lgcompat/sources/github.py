"""Revisions through GitHub's API: whole trees, then only the blobs that someone reads."""

import asyncio
import base64
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar

from cachetools import LRUCache
from gidgethub import BadRequest, GraphQLException

from lgcompat.errors import Refusal
from lgcompat.sources.github_client import GitHubClient, Unavailable, graphql_url
from lgcompat.sources.memory import blob_id, refuse_if_large
from lgcompat.sources.merge import merged
from lgcompat.sources.revision import KINDS, Comparison, File, Revision
from lgcompat_rules.model.finding import quoted

T = TypeVar("T")
Tree = Mapping[str, File]
Commits = dict[str, tuple[datetime, str | None]]  # each one's time and first parent

MAX_TREE_ENTRIES = 500_000
MAX_COMMITS_BACK = 2_000
FEW_BLOBS = 3  # up to here, plain requests are as cheap as a batch
BATCH_BLOBS = 200
BATCH_BYTES = 2_000_000
GRAPHQL_TEXT_BYTES = 512_000  # GitHub cuts a blob's text here


@dataclass
class Objects:
    """What never changes in git, by repository id and hash. Each installation has its own."""

    trees: LRUCache[tuple[int, str], Tree] = field(
        default_factory=lambda: LRUCache(MAX_TREE_ENTRIES + 1, lambda tree: len(tree) + 1)
    )
    blobs: LRUCache[tuple[int, str], bytes] = field(
        default_factory=lambda: LRUCache(64_000_000, lambda blob: len(blob) + 200)
    )
    commits: LRUCache[tuple[object, ...], str | None] = field(
        default_factory=lambda: LRUCache(10_000)
    )
    # By a branch's tip: a time, and the commits since.
    histories: LRUCache[tuple[int, str], tuple[datetime, Commits]] = field(
        default_factory=lambda: LRUCache(50_000, lambda history: len(history[1]) + 1)
    )
    downloads: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(8))


class GitHubSource:
    """One repository, for the length of one job. A fork's commits are read through it too."""

    def __init__(
        self, client: GitHubClient, objects: Objects, repository_id: int, name: str
    ) -> None:
        self._client = client
        self._objects = objects
        self._id = repository_id
        self._name = name
        # The gate turns a failed read into "unknown". This tells the job to try again instead.
        self.outage: Unavailable | None = None
        self.followed_ref = False  # the result depends on a ref that can move

    async def tip(self, branch: str) -> str:
        ref = await self._get("git/ref/heads{/parts*}", parts=branch.split("/"))
        return str(ref["object"]["sha"])

    async def revision(self, commit: str, name: str) -> Revision:
        files = await self._tree(commit)
        return Revision(f"{name} ({commit[:7]})", files, partial(self._read, files))

    async def merging(self, head: str, name: str, into: str, tip: str) -> Comparison:
        """The tip of the branch `into`, and what merging the commit `head` would leave."""
        key = (self._id, "ancestor", tip, head)
        ancestor = self._objects.commits.get(key)
        if ancestor is None:
            compared = await self._get(f"compare/{tip}...{head}?per_page=1")
            ancestor = self._objects.commits[key] = compared["merge_base_commit"]["sha"]
        comparison = await merged(
            await self.revision(ancestor, "the merge base"),
            await self.revision(tip, into),
            await self.revision(head, name),
        )
        return replace(
            comparison, revision_at=self.revision_at, base_as_of=partial(self._as_of, tip)
        )

    async def revision_at(self, ref: str) -> Revision:
        self.followed_ref = True
        try:
            commit = await self._get("commits/{ref}?per_page=1", ref=ref)
        except BadRequest as error:
            if error.status_code not in (HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY):
                raise
            raise Refusal(
                f"{quoted(ref)} is no branch, tag or commit of this repository; "
                "correct `deployed` in the policy."
            ) from None
        return await self.revision(commit["sha"], ref)

    async def _as_of(self, tip: str, when: datetime) -> Revision | None:
        """Follows first parents: a merged commit is older than its arrival on the branch."""
        known = self._objects.histories.get((self._id, tip))
        if known is None or when < known[0]:
            known = when, await self._noting(self._commits_since(tip, when))
            self._objects.histories[self._id, tip] = known
        commit: str | None = tip
        while commit in known[1] and known[1][commit][0] > when:
            commit = known[1][commit][1]
        return await self.revision(commit, f"{when:%Y-%m-%d}") if commit else None

    async def _commits_since(self, tip: str, when: datetime) -> Commits:
        commits: Commits = {}
        since = f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        url = f"/repos/{self._name}/commits?sha={tip}&since={since}&per_page=100"
        async for newer in self._client.getiter(url):
            at = datetime.fromisoformat(newer["commit"]["committer"]["date"])
            commits[newer["sha"]] = at, newer["parents"][0]["sha"] if newer["parents"] else None
            if len(commits) > MAX_COMMITS_BACK:
                raise Refusal(f"More than {MAX_COMMITS_BACK:,} commits lie after {when:%Y-%m-%d}.")
        return commits

    async def _tree(self, sha: str) -> Tree:
        if (known := self._objects.trees.get((self._id, sha))) is not None:
            return known
        listing = await self._get(f"git/trees/{sha}?recursive=1")
        if not listing["truncated"]:
            files = dict(_files(listing))
        else:
            listing = await self._get(f"git/trees/{sha}")
            if listing["truncated"]:
                raise Refusal("A directory holds more entries than GitHub will list.")
            files = dict(_files(listing))
            for entry in listing["tree"]:
                if entry["type"] == "tree":
                    inner = await self._tree(entry["sha"])
                    files.update({f"{entry['path']}/{path}": inner[path] for path in inner})
                if len(files) > MAX_TREE_ENTRIES:
                    raise Refusal(f"The repository has more than {MAX_TREE_ENTRIES:,} files.")
        self._objects.trees[self._id, sha] = files
        return files

    async def _read(self, tree: Tree, paths: Sequence[str]) -> list[bytes]:
        for path in paths:
            if tree[path].kind == "submodule":
                raise Refusal(f"{quoted(path)} is a submodule, which lgcompat does not read.")
            refuse_if_large(path, tree[path].size or 0)
        wanted = {tree[path].blob: tree[path] for path in paths}
        cache = self._objects.blobs
        found = {sha: cache[self._id, sha] for sha in wanted if (self._id, sha) in cache}
        for batch in _batches([file for sha, file in wanted.items() if sha not in found]):
            found.update(await self._texts(batch))
        missing = [sha for sha in wanted if sha not in found]
        found.update(zip(missing, await asyncio.gather(*map(self._blob, missing)), strict=True))
        cache.update({(self._id, sha): content for sha, content in found.items()})
        return [found[tree[path].blob] for path in paths]

    async def _texts(self, blobs: Sequence[str]) -> dict[str, bytes]:
        """Those that GraphQL gives unaltered. It cuts, recodes or omits some, as the hash shows."""
        if len(blobs) <= FEW_BLOBS:
            return {}
        fields = " ".join(
            f'b{index}: object(oid: "{sha}") {{ ... on Blob {{ text }} }}'
            for index, sha in enumerate(blobs)
        )
        query = (
            "query($owner: String!, $name: String!) "
            f"{{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        )
        owner, name = self._name.split("/")
        endpoint = graphql_url(self._client.base_url)
        try:
            data = await self._client.graphql(query, endpoint=endpoint, owner=owner, name=name)
        except (GraphQLException, Unavailable):
            return {}
        texts = (blob["text"] for blob in data["repository"].values() if blob)
        contents = (text.encode(errors="replace") for text in texts if text is not None)
        return {blob_id(content): content for content in contents}

    async def _blob(self, sha: str) -> bytes:
        async with self._objects.downloads:
            try:
                blob = await self._get(f"git/blobs/{sha}")
            except BadRequest as error:
                cause = f"refused a file with status {error.status_code:d}"
                self.outage = Unavailable(cause)
                raise self.outage from None
        return base64.b64decode(blob["content"])

    async def _get(self, path: str, **variables: Any) -> Any:
        return await self._noting(self._client.getitem(f"/repos/{self._name}/{path}", variables))

    async def _noting(self, request: Awaitable[T]) -> T:
        try:
            return await request
        except Unavailable as outage:
            self.outage = outage
            raise


def _files(listing: Mapping[str, Any]) -> Iterator[tuple[str, File]]:
    for entry in listing["tree"]:
        if entry["type"] != "tree":
            kind = KINDS.get(entry["mode"], "file")
            yield entry["path"], File(entry["sha"], entry.get("size"), kind)


def _batches(files: Sequence[File]) -> Iterator[list[str]]:
    batch: list[str] = []
    total = 0
    for file in files:
        size = file.size or 0
        if size > GRAPHQL_TEXT_BYTES:
            continue
        if len(batch) == BATCH_BLOBS or total + size > BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(file.blob)
        total += size
    yield batch
