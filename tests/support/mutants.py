"""Cases in which one token of an example project has changed, and nothing else."""

import io
import random
import shutil
import tokenize

import yaml

from tests.support.scoring import CASES, scores

# One case of each of the larger example applications.
_APPLICATIONS = """
    agent-allowed-decision-removed answer-format-changed-same-question
    bank-accounts-list-and-audit claims-deductions-list clinic-chosen-slot-as-datetime
    config-file-picks-nodes deep-agent-backend-switched dispatcher-tool-added
    expenses-approver-from-directory field-retyped helpdesk-lookup-returns-v2-order
    hiring-design-track-and-round-factory leases-deposit-clause localize-glossary-per-piece
    oncall-downtime-in-state purchasing-decimal-totals-coerced pydantic-message-type-narrowed
    stored-value-date-format-changed travel-history-with-destinations trigger-loses-defer
    tutor-card-objects-and-streaks
"""
APPLICATIONS = _APPLICATIONS.split()
MARK = "_x"  # ends a word that has been changed
_PAIRS = """
    < >  <= >=  == !=  + -  * /  // %  += -=  and or  True False  min max  any all  int float
    lower upper  startswith endswith  keys values  append extend  break continue  sorted list
    str repr  sum len  loads dumps  get pop
"""
_WORDS = _PAIRS.split()
SWAPS = dict(zip(_WORDS[::2], _WORDS[1::2], strict=True))
SWAPS |= {new: old for old, new in SWAPS.items()} | {"not": "", "None": "0"}


def replacement(token):
    if token.type == tokenize.NUMBER:
        return "1" if token.string == "0" else f"({token.string} * 10)"
    if token.type == tokenize.STRING:
        # A sentence is wording. A single word may be a key, a name or part of a vocabulary.
        word = token.string.strip("\"'")
        return f'"{word}{MARK}"' if word.isidentifier() else None
    return SWAPS.get(token.string)


def mutations(project):
    """Yields a file, a line and the file's changed text."""
    for path in sorted(project.rglob("*.py")):
        lines = path.read_text().splitlines(keepends=True)
        for token in tokenize.generate_tokens(io.StringIO("".join(lines)).readline):
            (row, start), (_, end) = token.start, token.end
            if (new := replacement(token)) is not None and "import " not in token.line:
                line = lines[row - 1][:start] + new + lines[row - 1][end:]
                yield path, row, "".join([*lines[: row - 1], line, *lines[row:]])


def write_mutants(examples, count, seed, into):
    """`count` mutants of the `before/` of the named cases, each with its case's threads."""
    found = [(name, *each) for name in examples for each in mutations(CASES / name / "before")]
    cases = []
    for number, (name, path, row, text) in enumerate(random.Random(seed).sample(found, count)):
        case, original = into / f"{number}-{name}-{path.stem}-{row}", CASES / name / "before"
        for side in ("before", "after"):
            shutil.copytree(original, case / side)
        (case / "after" / path.relative_to(original)).write_text(text)
        spec = yaml.safe_load((CASES / name / "case.yaml").read_text())
        spec.pop("reworded", None)
        spec.pop("answers", None)  # they suit the case's own after/
        (case / "case.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
        cases.append(case)
    return cases


def harmed(report, threads):
    """Yields each harmed thread, and whether the report catches it.

    A mutant on which new threads fail too is a plain bug. One that gives an old thread the same
    new course as a new thread is a change of behaviour, which a pull request is for. One that
    changes a word of an open question only rewords it.
    """
    if all(thread["new_threads_finish"] for thread in threads):
        for kind, holds, thread in scores(report, threads):
            reworded = thread["fate"] == "misdelivered" and MARK in thread["evidence"]
            mild = thread["fate"] == "rerouted" or thread["as_new"] or reworded
            if kind == "caught" and not mild:
                yield thread, holds
