"""Fuzzes the comment parser: `python -m benchmarks.fuzz.comments -max_total_time=600 -timeout=2`.

Needs `pip install atheris`. Other arguments go to libFuzzer.
"""

import sys

import atheris

with atheris.instrument_imports(include=["lgcompat.app.comments"]):
    from lgcompat.app import comments

# Coverage does not see into regular expressions, so the fuzzer is handed the words.
PIECES = (
    *("/lgcompat ", "\n/lgcompat ", "accept ", "revoke ", "recheck ", "help", "a:b/c ", "3f2a9c1"),
    *("`", "```", "~~~", "\n", "\r\n", "\t", "    ", "> ", "- ", "1. ", '"', "“", "”", ":"),
    *("<!--", "-->", "<pre>", "</pre>", "\0", "\ud800", "\u00a0", "\u2028", "\u017f", "\u0130"),
)


def comment_from(data):
    provider = atheris.FuzzedDataProvider(data)
    parts = []
    while provider.remaining_bytes():
        choice = provider.ConsumeIntInRange(0, len(PIECES) + 1)
        if choice < len(PIECES):
            parts.append(PIECES[choice])
        elif choice == len(PIECES):
            parts.append(provider.ConsumeUnicode(8))
        elif parts:  # a long run, which is what makes a pattern backtrack
            parts[-1] = parts[-1][:20] * provider.ConsumeIntInRange(1, 30_000)
    return "".join(parts)[: comments.MAX_COMMENT_CHARS]


def try_one(data):
    comment = comment_from(data)
    commands = comments.parse(comment)
    assert len(commands) <= comments.MAX_COMMANDS
    for command in commands:
        assert comments.Command.model_validate_json(command.model_dump_json()) == command
        assert (command.finding + command.reason + command.problem).isprintable()
        assert command.problem.count("`") % 2 == 0
        assert command.verb != "accept" or (command.finding and command.reason)
    if commands:
        quoted = "\n".join(f"> {line}" for line in comment.splitlines())
        assert comments.parse(quoted) == []


if __name__ == "__main__":
    # Left to itself, libFuzzer would still be trying inputs of a few bytes at the end.
    atheris.Setup([*sys.argv, "-len_control=0"], atheris.instrument_func(try_one))
    atheris.Fuzz()
