"""Runs `lgcompat fix` on before/after pairs, and lets real threads judge what it leaves."""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.support.cli import Result, lgcompat
from tests.support.git import write
from tests.support.scoring import observe

HARMLESS = {"safe", "rerouted"}
MANIFEST = {"langgraph.json": '{"graphs": {"refunds": "./graph.py:graph"}}\n'}


class Fixed(NamedTuple):
    case: Path
    result: Result
    written: dict  # the files as the author left them

    @property
    def files(self):
        return contents(self.case / "after")

    @property
    def changed(self):
        return self.files != self.written

    def text(self, path="graph.py"):
        return self.files[path].decode()


def contents(root):
    found = (file for file in root.rglob("*") if file.is_file())
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in found}


def undated(text):
    return re.sub(r"since=[\d-]+", "since=DATE", text)


def fix(case, *flags):
    written = contents(case / "after")
    return Fixed(case, lgcompat("fix", case / "after", "--base", case / "before", *flags), written)


def copy(case, into):
    """With only the threads that the change harms, and the last of those that it spares."""
    copied = shutil.copytree(case, into / case.name)
    spec = yaml.safe_load((case / "case.yaml").read_text())
    spared = [thread for thread in spec["threads"] if thread["expect"] in HARMLESS]
    spec["threads"] = [thread for thread in spec["threads"] if thread not in spared[:-1]]
    (copied / "case.yaml").write_text(yaml.safe_dump(spec))
    return copied


def edited(files, *changes):
    """Each change is a text and its replacement, in every file that has the text."""
    for old, new in changes:
        assert any(old in text for text in files.values()), old
        files = {path: text.replace(old, new) for path, text in files.items()}
    return files


def make(case, before, after, answers=(1,)):
    """A case with a thread for each count of answers given so far."""
    write(case / "before", MANIFEST | before)
    write(case / "after", MANIFEST | after)
    start = {"input": {"order": "A-17"}}
    threads = [
        {
            "id": f"after-{count}",
            "drive": [start, *[{"resume": "yes"}] * count],
            "continue": {"resume": "yes"},
            "next_turn": start,
        }
        for count in answers
    ]
    (case / "case.yaml").write_text(yaml.safe_dump({"graph": "refunds", "threads": threads}))
    return case


class Judged(NamedTuple):
    fates: dict
    stores: Path

    def require_safe(self, fixed):
        """Old and new threads finish, the check agrees, and a second `fix` has nothing to do."""
        case, threads = fixed.case, self.fates[fixed.case.name]
        assert {t["id"]: t["evidence"] for t in threads if t["fate"] not in HARMLESS} == {}
        assert all(thread["new_threads_finish"] for thread in threads)
        store = f"sqlite:///{self.stores / case.name}.db"
        check = lgcompat("check", case / "after", "--base", case / "before", "--deployment", store)
        assert check.code == 0, check
        again = fix(case)
        assert (again.result.code, again.changed) == (fixed.result.code, False), again.result


def judge(out, fixes):
    return Judged(observe(out, *(fixed.case for fixed in fixes)), out)
