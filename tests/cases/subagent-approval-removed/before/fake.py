from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult


class ScriptedModel(BaseChatModel):
    """Calls the tools named in the user's message ("name arg; name arg"), then says it is done."""

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        last = messages[-1]
        calls = []
        if isinstance(last, HumanMessage):
            for n, request in enumerate(last.text.split("; ")):
                name, _, target = request.partition(" ")
                if "_" in name:
                    calls.append(
                        {
                            "name": name.removeprefix("ask_"),
                            "args": {"target": target}
                            if name != "ask_task"
                            else {"subagent_type": "dba", "description": "drop_table t"},
                            "id": f"call-{len(messages)}-{n}",
                        }
                    )
        reply = AIMessage("" if calls else "Done.", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])
