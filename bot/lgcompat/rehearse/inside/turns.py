"""Makes up the next turn of a finished thread."""

import copy
import json
from typing import Any

from lgcompat.rehearse.inside.plain import is_message, plain

MAX_OWN = 3  # of the thread's earlier inputs


def next_turns(own: list[Any], others: list[Any], word: str, chat: bool) -> list[Any]:
    """Best first. `others` are inputs that other threads have had.

    Repeating an input can redo the very work that left an old value, and so hide it. The second
    choice therefore says only `word`.
    """
    if not own:
        return [*([_saying({"messages": []}, word)] if chat else []), *others]
    found = [own[-1], *filter(None, [_saying(own[-1], word)]), *own[:-1][:MAX_OWN], *others]
    unique = {json.dumps(plain(each), sort_keys=True): each for each in found}
    return [_as_new(each) for each in unique.values()]


def _saying(given: Any, word: str) -> Any:
    if not isinstance(given, dict):
        return word if isinstance(given, str) else None
    if "messages" in given:
        return given | {"messages": [{"role": "user", "content": word}]}
    texts = [key for key, value in given.items() if isinstance(value, str)]
    return given | {texts[0]: word} if len(texts) == 1 else None


def _as_new(given: Any) -> Any:
    """A message with its old id would replace itself."""
    given = copy.deepcopy(given)
    messages = given.get("messages") if isinstance(given, dict) else None
    listed: list[Any] = messages if isinstance(messages, list) else [messages]
    for message in listed:
        if is_message(message):
            message.id = None
        elif isinstance(message, dict):
            message.pop("id", None)
    return given
