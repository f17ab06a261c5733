"""What an interrupt's id and a thread's runs tell of the answers that a task has been given."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from lgcompat.deployments import layout
from lgcompat.deployments.server.paging import Json
from lgcompat_rules.model.thread import HIDDEN, Hidden

MOST_ANSWERS = 100


def asker(nodes: Iterable[str], task: str, id: str, namespace: str = "") -> tuple[str, int] | None:
    """The node whose own `interrupt()` has this id, and the number of answers that the id names."""
    names = list(nodes)
    for answers in range(MOST_ANSWERS):
        for node in names:
            if layout.interrupt_id(namespace, node, task, answers) == id:
                return node, answers
    return None


def ids_count_answers(version: object) -> bool:
    release = tuple(map(int, re.findall(r"\d{1,9}", str(version))[:3]))
    return release >= layout.COUNTING_INTERRUPT_IDS


def resumes_since(runs: Sequence[Json], checkpoint: Json) -> list[object] | Hidden:
    """What the runs (newest first) have answered since this checkpoint was saved, oldest first."""
    saved_by = checkpoint["metadata"].get("run_id")
    later = list(takewhile(lambda run: run["run_id"] != saved_by, runs))
    resumed = [run for run in reversed(later) if "resume" in (run["kwargs"].get("command") or {})]
    # A run that failed or has not ended may have had its answer stored, or not.
    if len(later) == len(runs) or any(run["status"] != "success" for run in resumed):
        return HIDDEN
    resumes = [run["kwargs"]["command"]["resume"] for run in resumed]
    return [resume for resume in resumes if resume is not None]


def answers_to(
    resumes: Sequence[object], namespace: str, node: str, task: str
) -> tuple[list[object], bool]:
    """The answers that can have reached a task, and whether each was addressed to it by id."""
    answers: list[object] = []
    styles = set()
    for resume in resumes:
        if isinstance(resume, dict) and all(re.fullmatch("[0-9a-f]{32}", key) for key in resume):
            ids = [layout.interrupt_id(namespace, node, task, n) for n in (len(answers), 0)]
            answers += [resume[id] for id in ids if id in resume][:1]
            styles.add("by id")
        else:
            answers.append(resume)
            styles.add("bare")
    # A bare answer stays in the checkpoint, and is taken again after one by id.
    return [HIDDEN] * len(answers) if len(styles) > 1 else answers, "bare" not in styles
