"""Offline stand-in for the chat model. It turns a guest's message into tool calls."""

import re

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


def intents(text):
    if m := re.search(r"table for (\d+) at (\S+)", text):
        yield "book_table", {"covers": int(m[1]), "time": m[2]}
    if m := re.search(r"massage for (\d+) hours?", text):
        yield "book_spa", {"treatment": "massage", "duration": int(m[1])}
    if m := re.search(r"late checkout until (\d+)", text):
        yield "late_checkout", {"hour": int(m[1])}


class DeskModel(BaseChatModel):
    @property
    def _llm_type(self):
        return "desk"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        wanted = intents(messages[-1].text) if messages[-1].type == "human" else []
        calls = [{"name": n, "args": a, "id": f"{len(messages)}-{i}"} for i, (n, a) in enumerate(wanted)]
        reply = AIMessage("" if calls else "With pleasure.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])
