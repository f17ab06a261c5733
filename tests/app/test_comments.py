import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lgcompat.app.comments import MAX_COMMANDS, Command, parse

RECHECK = Command(verb="recheck")
ACCEPT = Command(verb="accept", finding="node-removed:refunds/review", reason="test orders")


@pytest.mark.parametrize(
    ("comment", "command"),
    [
        ("/lgcompat recheck", RECHECK),
        ("Drained.\r\n\r\n/lgcompat recheck\r\nThanks", RECHECK),
        ("  /LGcompat   Recheck. ", RECHECK),
        ("\ufeff/lgcompat\u00a0recheck\u200b", RECHECK),
        ("/lgcompat recheck please", RECHECK),
        ("```\ncode\n```\n/lgcompat recheck", RECHECK),
        ("```inline``` code\n/lgcompat recheck", RECHECK),
        ("<!-- a template -->\n/lgcompat recheck", RECHECK),
        ("Use `<pre>` or `<!--` there.\n/lgcompat recheck", RECHECK),
        ("/lgcompat recheck `3F2A9C1`", Command(verb="recheck", commit="3f2a9c1")),
        ("/lgcompat", Command(verb="help")),
        ("/lgcompat accept node-removed:refunds/review test orders", ACCEPT),
        ("/lgcompat accept `node-removed:refunds/review` test orders", ACCEPT),
        ("/lgcompat accept node-removed:refunds/review: test orders", ACCEPT),
        ("/lgcompat accept “node-removed:refunds/review” test\0 orders", ACCEPT),
        ("/lgcompat revoke `a:b/ask a person`", Command(verb="revoke", finding="a:b/ask a person")),
    ],
)
def test_a_command_is_read_as_people_type_it(comment, command):
    assert parse(comment) == [command]


@pytest.mark.parametrize(
    "comment",
    [
        "Try /lgcompat recheck",
        "`/lgcompat recheck`",
        "> /lgcompat recheck",
        "    /lgcompat recheck",
        "\t/lgcompat recheck",
        "```\n/lgcompat recheck\n```",
        "````\n```\n/lgcompat recheck\n```\n````",
        "~~~sh\n/lgcompat recheck",
        "```\n    ```\n/lgcompat recheck\n```",
        "- ```\n  /lgcompat recheck\n  ```",
        "<!--\n/lgcompat recheck\n-->",
        "<pre>\n/lgcompat recheck\n</pre>",
        "/lgcompatible recheck",
        "one line\u2028/lgcompat recheck",
    ],
)
def test_text_that_only_mentions_a_command_is_none(comment):
    assert parse(comment) == []


@pytest.mark.parametrize(
    ("comment", "advice"),
    [
        ("/lgcompat rechek", "Did you mean `/lgcompat recheck`?"),
        ("/lgcompat `@all", "no command `'@all`"),
        ("/lgcompat accept", "a finding and a reason"),
        ("/lgcompat accept ` ` why not", "a finding and a reason"),
        ("/lgcompat accept a:b/c", "a finding and a reason"),
        ("/lgcompat accept a:b/c " + "x" * 501, "within 500 characters"),
        ("/lgcompat revoke", "Name the finding"),
    ],
)
def test_a_mistyped_command_says_what_is_wrong(comment, advice):
    [command] = parse(comment)
    assert command.verb == "mistyped"
    assert advice in command.problem


def test_one_comment_holds_a_limited_number_of_commands():
    assert parse("/lgcompat recheck\n" * MAX_COMMANDS) == [RECHECK] * MAX_COMMANDS
    [refusal] = parse("/lgcompat recheck\n" * 1_000)
    assert f"at most {MAX_COMMANDS} commands" in refusal.problem


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.sampled_from(["", "accept ", "revoke "]), st.text(st.characters(exclude_categories=())))
def test_whatever_follows_a_command_can_be_queued(verb, text):
    commands = parse(f"/lgcompat {verb}{text}")
    assert commands
    for command in commands:
        assert Command.model_validate_json(command.model_dump_json()) == command
        assert (command.finding + command.reason + command.problem).isprintable()
