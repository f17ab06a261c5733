"""`lgcompat check` on two sides that differ in what their graphs run on."""

import json
import shutil
import sys

from tests.releases.lab import PROJECT, drive
from tests.support.cli import lgcompat


def leave(url, *threads):
    """Under the installed releases."""
    seeded = drive(sys.executable, PROJECT, url, dict.fromkeys(threads), seeding=True, setup=True)
    assert list(seeded) == list(threads)


def side(folder, files, graphs=("chat",)):
    """Some graphs of the project. In `files`, a dict is pins, or a manifest's other sections."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (*graphs, "storage"):
        shutil.copy(PROJECT / f"{name}.py", folder)
    manifest = {"graphs": {name: f"./{name}.py:graph" for name in graphs}}
    for name, content in ({"langgraph.json": {}} | files).items():
        if name == "langgraph.json":
            content = json.dumps(manifest | content, indent=2)
        elif isinstance(content, dict):
            content = "".join(f"{package}=={version}\n" for package, version in content.items())
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def check(tmp_path, url, before, after, graphs=("chat",), *options):
    """Head has base's files, but for those in `after`."""
    base, head = (
        side(tmp_path / "base", before, graphs),
        side(tmp_path / "head", before | after, graphs),
    )
    deployment = ["--deployment", url] if url else []
    return lgcompat(
        "check", head, "--base", base, "--head", head, "--format=json", *deployment, *options
    )


def held(report):
    """By thread, the rules and subjects that it blocks."""
    found = {}
    for finding in report["findings"]:
        for thread in (thread for thread in finding["threads"] if thread["blocks"]):
            found.setdefault(thread["id"], set()).add(f"{finding['rule']}/{finding['subject']}")
    return found
