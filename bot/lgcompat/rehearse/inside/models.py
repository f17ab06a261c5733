"""A stand-in for every chat model that a provider's library defines.

A model whose replies the project's own code makes, such as a fake, is left to make them.
"""

import itertools
import json
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from lgcompat.rehearse.inside import channel
from lgcompat.rehearse.inside.plain import plain
from lgcompat.rehearse.inside.recall import Past, PastTask
from lgcompat.rehearse.inside.samples import WORD, sample

_TOOLS, _FORCED, _SCHEMA = "rehearsal_tools", "rehearsal_forced", "rehearsal_schema"
_FAKES = "langchain_core.language_models.fake"


@dataclass
class Script:
    """How the stand-in replies in this run. It never depends on the wording of a prompt."""

    variant: int = 0  # which of the tools, choices and truth values to take
    tools: list[str | None] = field(default_factory=list)  # to call if offered, as base's run did
    replay: list[AIMessage] = field(default_factory=list)  # what the real model said, in order
    word: str = WORD  # all that it has to say, and every text in its calls
    on_prompt: Callable[[list[Any]], None] = lambda messages: None
    # What was made up, any choice of tool in it, and the number of variants that would differ.
    on_reply: Callable[[Any, list[Any], int], None] = lambda reply, picked, variants: None
    calls: Counter[str] = field(default_factory=Counter)  # by node
    past: Past | None = None  # of a thread that is begun anew. `replay` covers the nodes it lacks.


script = Script()
_ids = itertools.count()


def install() -> None:
    def constructed(model: Any, /, *args: Any, **kwargs: Any) -> None:
        _stand_in_for(type(model))
        construct(model, *args, **kwargs)

    construct = BaseChatModel.__init__
    BaseChatModel.__init__ = constructed  # type: ignore[method-assign,assignment]


def _stand_in_for(kind: Any) -> None:
    makers = [each for each in kind.__mro__ if "_generate" in vars(each)][:-1]
    if all(maker.__module__.startswith(_FAKES) or _is_own(maker) for maker in makers):
        return
    kind._generate_with_cache, kind._agenerate_with_cache = _generate, _agenerate
    kind._should_stream = lambda *args, **kwargs: False
    kind.bind_tools, kind.with_structured_output = _bind_tools, _with_structured_output


def _is_own(kind: type) -> bool:
    return str(getattr(sys.modules.get(kind.__module__), "__file__", "")).startswith(channel.tree)


def _function(tool: Any) -> Any:
    return convert_to_openai_tool(tool).get("function")  # a provider's own tool has none


def _bind_tools(model: Any, tools: Any, *, tool_choice: Any = None, **options: Any) -> Any:
    wanted = options.get("response_format")
    schema = wanted.get("json_schema", {}).get("schema") if isinstance(wanted, dict) else None
    forced = False if tool_choice in ("auto", "none") else tool_choice
    return model.bind(**{_TOOLS: list(tools), _FORCED: forced, _SCHEMA: schema})


def _with_structured_output(model: Any, schema: Any, *, include_raw: bool = False, **_: Any) -> Any:
    def parsed(message: AIMessage) -> Any:
        value: Any = message.tool_calls[0]["args"]
        if isinstance(schema, type) and issubclass(schema, BaseModel):
            value = schema.model_validate(value)
        return {"raw": message, "parsed": value, "parsing_error": None} if include_raw else value

    return model.bind(**{_TOOLS: [schema], _FORCED: "structured"}) | RunnableLambda(parsed)


async def _agenerate(model: Any, messages: list[Any], *_: Any, **options: Any) -> ChatResult:
    return _generate(model, messages, **options)


def _generate(model: Any, messages: list[Any], *_: Any, **options: Any) -> ChatResult:
    script.on_prompt(messages)
    reply = _as_before(options) or _made_up(options)
    return ChatResult(generations=[ChatGeneration(message=reply)])


def _metadata(name: str) -> str:
    return str((var_child_runnable_config.get() or {}).get("metadata", {}).get(name, ""))


def _as_before(options: dict[str, Any]) -> AIMessage | None:
    past, namespace = script.past, _metadata("langgraph_checkpoint_ns")
    if past and past.knows(namespace):
        task = past.task(namespace)
        return _recalled(task, options) if task else None
    return script.replay.pop(0) if script.replay and options.get(_FORCED) != "structured" else None


def _recalled(task: PastTask, options: dict[str, Any]) -> AIMessage | None:
    """Calls of tools that the node did not keep cannot be inferred."""
    own = plain(task.replies)
    script.replay[:] = (message for message in script.replay if plain(message) not in own)
    if options.get(_FORCED) == "structured":
        tool = _function(options[_TOOLS][0])
        arguments = task.structured(tool.get("parameters", {"type": "object"}))
        call = {"name": tool["name"], "args": arguments, "id": f"{WORD}-{next(_ids)}"}
        return AIMessage("", tool_calls=[call])
    if task.replies:
        reply: AIMessage = task.replies.pop(0)
        return reply
    if schema := options.get(_SCHEMA):
        return AIMessage(json.dumps(task.structured(schema)))
    return None if options.get(_TOOLS) else AIMessage(task.text())


def _worded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _worded(part) for name, part in value.items()}
    if isinstance(value, list):
        return [_worded(part) for part in value]
    return script.word if value == WORD else value


def _made_up(options: dict[str, Any]) -> AIMessage:
    """Each further call from a node takes the next choice, so that a loop comes to its end."""
    node = _metadata("langgraph_node")
    earlier, widest = script.calls[node], 1
    script.calls[node] += 1

    def choose(among: list[Any]) -> Any:
        nonlocal widest
        widest = max(widest, len(among))
        return among[(script.variant + earlier) % len(among)]

    tools = {tool["name"]: tool for tool in map(_function, options.get(_TOOLS, ())) if tool}
    forced, name, picked = options.get(_FORCED), None, []
    if isinstance(forced, str) and forced in tools:
        name = forced
    elif tools and (forced or not earlier):
        name = choose([*sorted(tools)] if forced else [None, *sorted(tools)])
        if script.tools:
            wanted = script.tools.pop(0)
            name = wanted if wanted in tools or not (wanted or forced) else name
        picked = [name]
    calls, text = [], script.word
    if name:
        # Code often asks a person for what a model has failed to extract.
        schema, nulls = tools[name].get("parameters", {"type": "object"}), forced == "structured"
        arguments = _worded(sample(schema, choose, nulls=nulls))
        calls = [{"name": name, "args": arguments, "id": f"{WORD}-{next(_ids)}"}]
    elif options.get(_SCHEMA):
        text = json.dumps(_worded(sample(options[_SCHEMA], choose)))
    reply = AIMessage("" if calls else text, tool_calls=calls)
    script.on_reply(reply, picked, widest)
    return reply
