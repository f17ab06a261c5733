from dataclasses import replace

from lgcompat.policy.governing import Governing, governing
from lgcompat.policy.model import Policy
from lgcompat.sources.memory import in_memory
from lgcompat.sources.revision import Comparison
from lgcompat_rules.model.place import Place

PATH = ".github/lgcompat.yml"


async def governs(tip, head, project=""):
    return await governing(Comparison(in_memory(tip), in_memory(head)), project)


async def test_no_policy_means_the_defaults():
    assert await governs({}, {}) == Governing(Policy())


async def test_a_change_cannot_relax_its_own_gate():
    assert await governs({}, {PATH: "mode: warn"}) == Governing(Policy())


async def test_a_change_that_leaves_the_policy_invalid_is_told_where():
    found = await governs({PATH: "mode: warn"}, {PATH: "\nmod: warn"})
    assert (found.policy.mode, found.broken.place) == ("warn", Place(PATH, 2))
    assert (await governs({PATH: "mod: warn"}, {PATH: "mod: warn"})).broken


async def test_a_repair_is_judged_by_the_defaults_with_ids_hidden():
    found = await governs({PATH: "mode: warn\nthreads: x"}, {PATH: "mode: warn"})
    assert (found.policy.mode, found.policy.threads.show_ids, found.broken) == (
        "block",
        "never",
        None,
    )
    assert f"`{PATH}:2`" in found.note


async def test_either_suffix_works_but_not_both():
    long = {".github/lgcompat.yaml": "mode: warn"}
    found = await governs(long, long | {PATH: ""})
    assert found.policy.mode == "warn"
    assert "keep one of the two" in found.broken.message


async def test_a_symlink_is_not_followed():
    head = in_memory({PATH: "mode: warn"})
    link = replace(head, files={PATH: head.files[PATH]._replace(kind="symlink")})
    assert "is a symlink" in (await governing(Comparison(in_memory({}), link))).broken.message


async def test_a_projects_own_policy_counts_only_without_one_at_the_root():
    own = {f"agent/{PATH}": "graphs: {g: {entry: g.py:g}}"}
    assert (await governs(own, own, "agent")).policy.graphs["g"].entry == "g.py:g"
    assert (await governs(own | {PATH: ""}, own, "agent")).policy == Policy()


async def test_entries_at_the_root_are_seen_from_the_project():
    files = {PATH: "graphs: {a: {entry: ./agent/g.py:g}, b: {entry: other/g.py:g}, c: }"}
    graphs = (await governs(files, files, "agent")).policy.graphs
    assert [graph.entry for graph in graphs.values()] == ["g.py:g", None, None]
