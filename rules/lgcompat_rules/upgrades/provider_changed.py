from __future__ import annotations

from collections.abc import Iterator, Set
from functools import partial

from lgcompat_rules.change import Change, Harm, Rule
from lgcompat_rules.context import ThreadContext
from lgcompat_rules.diff.transition import Transition
from lgcompat_rules.model.finding import quoted
from lgcompat_rules.model.thread import HIDDEN, Instance, Needs
from lgcompat_rules.upgrades.holdings import Holdings, within
from lgcompat_rules.upgrades.maybe import Maybe, some
from lgcompat_rules.upgrades.move import Upgrade

# The content blocks that every client takes. A tool call is sent from the message's own field.
_PORTABLE = frozenset({"text", "image", "image_url", "tool_use", "tool_call", "function_call"})


def changes(transition: Transition) -> Iterator[Change]:
    before, after = (side.providers for side in transition.runtimes)
    dropped = sorted(name for name in before if after.get(name, 0) < before[name])
    taken = sorted(name for name in after if before.get(name, 0) < after[name])
    keys = (key for graph in transition.base.family() for key in graph.shape.keys.values())
    chats = frozenset(key.name for key in keys if "messages" in key.name + key.reducer)
    if dropped and taken and chats and not transition.path:
        old, new = (" and ".join(map(quoted, names)) for names in (dropped, taken))
        yield Change(
            subject="+".join(dropped),
            message=f"The change switches a model from {old} to {new}.",
            consequence="The new provider's client may crash on the old one's own content blocks, "
            "such as reasoning.",
            fix="Keep only the text and the tool calls of earlier replies when you call the model, "
            "or try such a thread with the new provider. Then accept this finding.",
            judge=partial(_judge, transition, chats, frozenset(taken)),
            place=Upgrade(transition).place(taken),
            needs=Needs(finished=True, keys=chats),
            speculative=True,
        )


def _judge(
    transition: Transition, chats: Set[str], taken: Set[str], context: ThreadContext
) -> Iterator[Harm]:
    def holds(key: str, value: object) -> Maybe:
        return key in chats and some(_is_foreign(part, taken) for part in within(value))

    if Holdings(context.thread.root, transition.base).any_value(holds) is not False:
        yield Harm("crash", certain=False)


def _is_foreign(part: object, taken: Set[str]) -> Maybe:
    """Whether it is a model's reply with a block that is neither portable nor the new one's own."""
    if part is HIDDEN:
        return None
    message = part.data if isinstance(part, Instance) else part
    if not isinstance(message, dict) or not isinstance(blocks := message.get("content"), list):
        return False
    if not {"ai", "AIMessageChunk", "assistant"} & {str(message.get(k)) for k in ("type", "role")}:
        return False
    metadata = message.get("response_metadata")
    if isinstance(metadata, dict) and str(metadata.get("model_provider")) in taken:
        return False
    return any(isinstance(b, dict) and str(b.get("type")) not in _PORTABLE for b in blocks)


RULE = Rule(
    name="provider-changed",
    summary="A model comes from another provider, and threads hold the old one's content blocks.",
    breaks="A conversation is sent to the model whole. Reasoning and other blocks that only one "
    "provider knows have crashed the clients of others, so a thread that holds one is unproven. "
    "Text and tool calls carry over.",
    example="""\
-model = init_chat_model("anthropic:claude-sonnet-4-5")
+model = init_chat_model("openai:gpt-5")""",
    safe_way="Drop the other blocks from earlier replies before the model is called, or keep the "
    "old provider for the threads that began with it.",
    changes=changes,
    effect=None,
)
