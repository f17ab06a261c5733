"""Every rule, in the order of the manual."""

from collections.abc import Mapping

from lgcompat_rules.change import Rule
from lgcompat_rules.lifecycle import rules as lifecycle
from lgcompat_rules.one_way import rule as one_way
from lgcompat_rules.rules import (
    already_stranded,
    answer_changed,
    approval_changed,
    breakpoint_loop,
    call_moved,
    channel_changed,
    class_changed,
    default_changed,
    defer_changed,
    entrypoint_renamed,
    graph_removed,
    interrupt_moved,
    join_changed,
    key_missing,
    key_removed,
    node_doubled,
    node_removed,
    option_changed,
    question_changed,
    rehearsal_differs,
    rehearsal_failed,
    replay_unstable,
    route_changed,
    schema_tightened,
    send_changed,
    tool_removed,
    unresolved,
    value_unproven,
)
from lgcompat_rules.upgrades import rules as upgrades

RULES: Mapping[str, Rule] = {
    rule.name: rule
    for rule in (
        graph_removed.RULE,
        node_removed.RULE,
        node_doubled.RULE,
        defer_changed.RULE,
        join_changed.RULE,
        breakpoint_loop.RULE,
        route_changed.RULE,
        key_removed.RULE,
        key_missing.RULE,
        schema_tightened.RULE,
        default_changed.RULE,
        channel_changed.RULE,
        class_changed.RULE,
        send_changed.RULE,
        interrupt_moved.RULE,
        question_changed.RULE,
        answer_changed.RULE,
        call_moved.RULE,
        entrypoint_renamed.RULE,
        replay_unstable.RULE,
        tool_removed.RULE,
        approval_changed.RULE,
        *upgrades.RULES,
        option_changed.RULE,
        value_unproven.RULE,
        rehearsal_failed.RULE,
        rehearsal_differs.RULE,
        unresolved.RULE,
        already_stranded.RULE,
        one_way.RULE,
        *lifecycle.RULES,
    )
}
