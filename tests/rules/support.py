"""Judges a thread that is written by hand, for rules whose runtime facts the cases have shown."""

from lgcompat_rules.survey import surveys
from lgcompat_rules.thread import Frame, Task, Thread
from tests.reader.bodies.reading import PRELUDE, reading_of


def harms(before, after, node, values, *others):
    """The blocking rules and effects for a thread that is due at a node. "?" marks a doubt."""
    (survey,) = surveys(*(reading_of({"graph.py": PRELUDE}, code) for code in (before, after)))
    tasks = (Task(node, answers=(), calls={}, subgraphs={}), *others)
    frame = Frame(tasks, values, barriers={}, deferred=frozenset(), ran=frozenset())
    return {
        f"{concern.rule} {harm.effect}{'' if harm.certain else '?'}"
        for concern, harm in survey.harms(Thread("t", "paused", frame), set())
        if harm.blocks
    }
