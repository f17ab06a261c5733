"""Stands in for the chat model: makes the calls a real one would, given the tools it is shown."""

import re

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


def plan(text):
    if m := re.match(r"wire (\d+) to (\w+) on (\d+)-(\d+)", text):
        return "wire", {"amount": int(m[1]), "payee": m[2], "value_date": f"{m[4]}/{m[3]}/2027"}
    if m := re.match(r"hedge (\d+) (\w+)", text):
        return "hedge", {"amount": int(m[1]), "currency": m[2]}
    if m := re.match(r"balance of (\w+)", text):
        return "balance", {"account": m[1]}
    return None


class ScriptedModel(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        last = messages[-1]
        call = plan(last.text) if last.type == "human" else None
        calls = [{"name": call[0], "args": call[1], "id": f"call-{len(messages)}"}] if call else []
        reply = AIMessage("" if calls else "Done.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])
