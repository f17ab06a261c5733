from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from gidgethub import BadRequest

from lgcompat.errors import Refusal
from lgcompat.sources.github import GitHubSource, Objects
from lgcompat.sources.github_client import (
    GitHubClient,
    InstallationClient,
    Unavailable,
    rate_limit_wait,
)
from lgcompat.sources.revision import MAX_FILE_BYTES, changed_paths
from tests.support.github import GitHub, Submodule, Symlink

FILES = {
    "a.py": b"a = 1\n",
    "empty.py": b"",
    "marked.py": b"\xef\xbb\xbfb = 2\r\n",
    "pkg/latin.py": "# é\n".encode("latin-1"),
    "pkg/deep/binary.bin": bytes(range(256)),
    "pkg/deep/long.py": b"# long\n" * 80_000,
    "pkg/deep/näme #1.py": "# é\n".encode(),
}


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path, enterprise=True) as github:
        yield github


@pytest.fixture
def repo(github):
    return github.create_repo("acme/agents", FILES)


@pytest.fixture
async def source(github, repo):
    app = github.create_app()
    installation = app.install(repo)
    async with aiohttp.ClientSession() as session:
        client = GitHubClient(
            session, github.api_url, app_id=str(app.id), private_key=app.private_key
        )
        yield GitHubSource(InstallationClient(client, installation.id), Objects(), 1, "acme/agents")


async def main(source):
    return await source.revision(await source.tip("main"), "main")


async def test_every_file_is_read_byte_for_byte_and_only_once(github, source):
    revision = await main(source)
    assert await revision.read(list(FILES)) == list(FILES.values())
    assert any(request.path == "/api/graphql" for request in github.requests)
    github.requests.clear()
    assert await revision.read(list(FILES)) == list(FILES.values())
    assert github.requests == []


@pytest.mark.parametrize("fault", ["primary", 502])
async def test_files_still_come_when_graphql_fails(github, source, fault):
    github.fail("POST", r"/graphql$", fault, times=10)
    assert await (await main(source)).read(list(FILES)) == list(FILES.values())


async def test_a_truncated_tree_is_walked(github, source):
    github.tree_limit = 4
    assert (await main(source)).files.keys() == FILES.keys()


async def test_links_submodules_and_huge_files(repo, source):
    huge = b"\n" * (MAX_FILE_BYTES + 1)
    repo.commit({"link": Symlink("../x"), "lib": Submodule("1" * 40), "huge.py": huge})
    revision = await main(source)
    assert [revision.files[path].kind for path in ("link", "lib")] == ["symlink", "submodule"]
    assert await revision.read(["link"]) == [b"../x"]
    for path in ("lib", "huge.py"):
        with pytest.raises(Refusal, match=path):
            await revision.read([path])


async def test_a_comparison_holds_only_the_authors_change(repo, source):
    pull = repo.open_pull({"a.py": "a = 2\n"}, author="stranger", fork=True)
    repo.tag("v1", repo.tip("main"))
    tip = repo.commit({"later.py": ""})
    comparison = await source.merging(pull.head_sha, "the change", "main", tip)
    assert changed_paths(comparison.base, comparison.head) == {"a.py"}
    assert "later.py" not in (await comparison.revision_at("v1")).files
    with pytest.raises(Refusal, match="`v2` is no branch"):
        await comparison.revision_at("v2")


async def test_a_file_counts_from_when_it_reached_the_branch(repo, source):
    now = datetime.now(UTC)
    repo.commit({"a.py": "old"}, when=now + timedelta(days=1))
    repo.create_branch("side")
    side = repo.commit({"a.py": "new"}, branch="side", when=now + timedelta(days=2))
    parents, merged = [repo.tip("main"), side], now + timedelta(days=4)
    tip = repo.git.write({"a.py": "new"}, parents, author="dev", message="Merge", when=merged)
    as_of = (await source.merging(tip, "the change", "main", tip)).base_as_of
    assert await as_of(now - timedelta(days=9_000)) is None
    assert await (await as_of(now + timedelta(days=5))).read(["a.py"]) == [b"new"]
    assert await (await as_of(now + timedelta(days=3))).read(["a.py"]) == [b"old"]


@pytest.mark.parametrize("fault", ["primary", "secondary", 429, 502, 520, "disconnect"])
async def test_a_passing_fault_is_sat_out(github, repo, source, fault):
    github.fail("GET", r"/git/ref/", fault)
    assert await source.tip("main") == repo.tip("main")


async def test_a_lasting_fault_is_remembered_for_the_job(github, source):
    github.fail("GET", r"/git/ref/", 503, times=10)
    with pytest.raises(Unavailable, match="status 503"):
        await source.tip("main")
    assert source.outage


async def test_a_token_is_kept_until_github_rejects_it(github, source):
    def grants():
        return sum(request.path.endswith("/access_tokens") for request in github.requests)

    await source.tip("main")
    await source.tip("main")
    assert grants() == 1
    github.expire_tokens()
    await source.tip("main")
    assert grants() == 2


async def test_a_token_past_its_time_is_not_tried(github, source):
    github.token_lifetime = timedelta(seconds=0)
    with pytest.raises(BadRequest):
        await source.tip("main")
    github.token_lifetime = timedelta(hours=1)
    github.requests.clear()
    await source.tip("main")
    assert [request.status for request in github.requests] == [201, 200]


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        ((403, {"retry-after": "90"}, b""), 90),
        ((403, {}, b'{"message": "You have exceeded a secondary rate limit."}'), 60),
        ((429, {}, b""), 60),
        ((403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "0"}, b""), 1),
        ((403, {"x-ratelimit-remaining": "9"}, b'{"message": "Resource not accessible"}'), None),
    ],
)
def test_how_long_each_kind_of_rate_limit_is_obeyed(reply, wait):
    assert rate_limit_wait(reply) == wait
