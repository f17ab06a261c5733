"""What each release of the agent libraries puts in a graph. Every `when` is a version range."""

from collections.abc import Mapping
from dataclasses import dataclass

from lgcompat.reader.libraries import LIBRARIES
from lgcompat_rules.model.shape import ChannelKind
from lgcompat_rules.upgrades.tested import TESTED

# The oldest and the newest release that the tables below describe.
COVERED: Mapping[str, tuple[str, str]] = {library: TESTED[library] for library in LIBRARIES}

HOOKS = ("before_agent", "before_model", "after_model", "after_agent")  # each one is a node
WRAPPERS = ("wrap_model_call", "wrap_tool_call")

# Changes to how the libraries wire an agent.
WRAPPER_ADDS_TOOLS_NODE = ">=1.2.7"  # langchain
WRAPPER_LOOPS_TO_MODEL = ">=1.4.0"  # langchain
MIDDLEWARE_REPLACES_BY_NAME = ">=0.7.0"  # deepagents
FILES_ONLY_WITH_STATE_BACKEND = ">=0.7.8"  # deepagents


@dataclass(frozen=True)
class Hook:
    name: str
    when: str = ""
    jumps: tuple[str, ...] = ()


@dataclass(frozen=True)
class Channel:
    name: str
    when: str = ""
    kind: ChannelKind = "plain"
    reducer: str = ""


@dataclass(frozen=True)
class Tool:
    name: str
    when: str = ""


Fact = Hook | Channel | Tool

_MESSAGES = Channel("messages", kind="reducer", reducer="langgraph.graph.message.add_messages")
_STRUCTURED = Channel("structured_response")
_JUMP = Channel("jump_to", kind="ephemeral")
_AGENT = (_MESSAGES, _JUMP, _STRUCTURED)
_MODEL_CALLS = (
    Channel("thread_model_call_count"),
    Channel("run_model_call_count", kind="untracked"),
)
_TOOL_CALLS = (Channel("thread_tool_call_count"), Channel("run_tool_call_count", kind="untracked"))
_FILES = (
    Channel("files", "<0.6", "reducer", "deepagents.middleware.filesystem._file_data_reducer"),
    Channel("files", ">=0.6", "delta", "deepagents.middleware.filesystem._file_data_delta_reducer"),
)
_SKILLS = (
    Channel("skills_metadata"),
    Channel("skills_load_errors", ">=0.5.5"),
    Channel("_skill_tools_disclosed", ">=0.7.22"),
    Channel(
        "pinned_skills", ">=0.7.23", "reducer", "deepagents.middleware.skills._append_skill_names"
    ),
)
_SUMMARY = (
    Channel("_summarization_event", ">=0.4"),
    Channel("_summarization_session_id", ">=0.7.6"),
)
_WRAPS_MODEL = Hook("wrap_model_call")
_WRAPS_TOOLS = Hook("wrap_tool_call")

# State classes that projects inherit from, by top-level package and class name.
STATES: Mapping[str, Mapping[str, tuple[Channel, ...]]] = {
    "langgraph": {
        "AgentState": (_MESSAGES,),
        "AgentStatePydantic": (_MESSAGES,),
        "AgentStateWithStructuredResponse": (_MESSAGES, _STRUCTURED),
        "AgentStateWithStructuredResponsePydantic": (_MESSAGES, _STRUCTURED),
    },
    "langgraph_swarm": {"SwarmState": (_MESSAGES, Channel("active_agent"))},
    "langchain": {
        "AgentState": _AGENT,
        "ModelCallLimitState": (*_AGENT, *_MODEL_CALLS),
        "PlanningState": (*_AGENT, Channel("todos")),
        "ToolCallLimitState": (*_AGENT, *_TOOL_CALLS),
    },
    "deepagents": {
        "DeepAgentState": (
            *_AGENT,
            Channel(
                "messages", ">=0.6", "delta", "deepagents._messages_reducer._messages_delta_reducer"
            ),
        ),
        "FilesystemState": (*_AGENT, *_FILES),
        "MemoryState": (*_AGENT, Channel("memory_contents")),
        "SkillsState": (*_AGENT, *_SKILLS),
        "SummarizationState": (*_AGENT, *_SUMMARY),
    },
    "copilotkit": {"CopilotKitState": (_MESSAGES, Channel("copilotkit"))},
}

# Middleware by top-level package and class name. Each one also declares langchain's AgentState.
MIDDLEWARE: Mapping[str, Mapping[str, tuple[Fact, ...]]] = {
    "langchain": {
        "AgentMiddleware": (),
        "AutoModeMiddleware": (_WRAPS_TOOLS,),
        "ContextEditingMiddleware": (_WRAPS_MODEL,),
        "FilesystemFileSearchMiddleware": (Tool("glob_search"), Tool("grep_search")),
        "HumanInTheLoopMiddleware": (
            Hook("after_model"),
            Hook("wrap_tool_call", ">=1.4.2"),
            Channel("hitl_edited_tool_calls", ">=1.4.2"),
        ),
        "LLMToolEmulator": (_WRAPS_TOOLS,),
        "LLMToolSelectorMiddleware": (_WRAPS_MODEL,),
        "ModelCallLimitMiddleware": (
            Hook("before_model", jumps=("end",)),
            Hook("after_model"),
            *_MODEL_CALLS,
        ),
        "ModelFallbackMiddleware": (_WRAPS_MODEL,),
        "ModelRefusalMiddleware": (_WRAPS_MODEL,),
        "ModelRetryMiddleware": (_WRAPS_MODEL,),
        "ModelRouterMiddleware": (Hook("before_agent"), _WRAPS_MODEL, Channel("model_route")),
        "PIIMiddleware": (
            Hook("before_model", jumps=("end",)),
            Hook("after_model"),
            Hook("wrap_model_call", ">=1.7"),
            Hook("wrap_tool_call", ">=1.7"),
            Channel("pii_input_fingerprints", ">=1.7.1"),
        ),
        "ProviderToolSearchMiddleware": (_WRAPS_MODEL,),
        "ShellToolMiddleware": (
            Hook("before_agent"),
            Hook("after_agent"),
            Channel("shell_session_resources", kind="untracked"),
            Tool("shell"),
        ),
        "SummarizationMiddleware": (Hook("before_model"),),
        "TodoListMiddleware": (
            Hook("after_model", ">=1.2.2"),
            _WRAPS_MODEL,
            Channel("todos"),
            Tool("write_todos"),
        ),
        "ToolCallLimitMiddleware": (
            Hook("before_model", "<1.0.4", ("end",)),
            Hook("after_model", "<1.0.4"),
            Hook("after_model", ">=1.0.4", ("end",)),
            *_TOOL_CALLS,
        ),
        "ToolErrorMiddleware": (_WRAPS_TOOLS,),
        "ToolRetryMiddleware": (_WRAPS_TOOLS,),
        "ToolSearchMiddleware": (
            Hook("before_agent"),
            _WRAPS_MODEL,
            _WRAPS_TOOLS,
            Channel(
                "tool_search_loaded",
                kind="reducer",
                reducer="langchain.agents.middleware.tool_search._keep_first",
            ),
            Tool("tool_search"),
        ),
    },
    "deepagents": {
        "AsyncSubAgentMiddleware": (
            Hook("before_agent", ">=0.7.27"),
            Hook("before_model", ">=0.7.27"),
            Hook("after_model", ">=0.7.27", ("model",)),
            _WRAPS_MODEL,
            Channel(
                "async_tasks",
                kind="reducer",
                reducer="deepagents.middleware.async_subagents._tasks_reducer",
            ),
            *(Tool(f"{verb}_async_task") for verb in ("start", "check", "update", "cancel")),
            Tool("list_async_tasks"),
        ),
        "FilesystemMiddleware": (
            _WRAPS_MODEL,
            _WRAPS_TOOLS,
            *_FILES,
            Channel("_blob_payloads", ">=0.7.21", "untracked"),
            *map(Tool, ("ls", "read_file", "write_file", "edit_file", "glob", "grep")),
            Tool("execute", ">=0.2.6"),
            Tool("delete", ">=0.7"),
        ),
        "MemoryMiddleware": (Hook("before_agent"), _WRAPS_MODEL, Channel("memory_contents")),
        "PatchToolCallsMiddleware": (Hook("before_agent"),),
        "RubricMiddleware": (
            Hook("before_agent"),
            Hook("after_agent", jumps=("model",)),
            *map(Channel, ("rubric", "_active_rubric", "_current_grading_run_id")),
            *(Channel(f"_rubric_{part}") for part in ("status", "iterations", "evaluations")),
            Channel("_rubric_criteria", ">=0.7.9"),
        ),
        "SkillsMiddleware": (
            Hook("before_agent"),
            Hook("before_model", ">=0.7.23"),
            _WRAPS_MODEL,
            Hook("wrap_tool_call", ">=0.7.22"),
            *_SKILLS,
        ),
        "SubAgentMiddleware": (_WRAPS_MODEL, Tool("task")),
        "SummarizationMiddleware": (
            Hook("before_model", "<0.4"),
            Hook("wrap_model_call", ">=0.4"),
            *_SUMMARY,
        ),
        "SummarizationToolMiddleware": (_WRAPS_MODEL, *_SUMMARY, Tool("compact_conversation")),
        "UnsupportedContentMiddleware": (_WRAPS_MODEL,),
        "_ParentNotifierMiddleware": (Hook("after_agent"), _WRAPS_MODEL),
    },
    "langchain_anthropic": {"AnthropicPromptCachingMiddleware": (_WRAPS_MODEL,)},
    "copilotkit": {
        "CopilotKitMiddleware": (
            *map(Hook, ("before_agent", "after_model", "after_agent")),
            _WRAPS_MODEL,
            _WRAPS_TOOLS,
            Channel("copilotkit"),
        )
    },
}

# Functions that return one of the above.
FACTORIES: Mapping[str, str] = {
    "create_summarization_middleware": "SummarizationMiddleware",
    "create_summarization_tool_middleware": "SummarizationToolMiddleware",
}

# A deep agent's middleware, in order, less the suffix "Middleware". "*" is the caller's own.
# Memory, Skills, AsyncSubAgent and HumanInTheLoop are there only when an argument asks for them.
_CORE = "Filesystem SubAgent Summarization PatchToolCalls"
DEEP_STACKS: Mapping[str, str] = {
    "<0.2.2": f"TodoList {_CORE} HumanInTheLoop *",
    ">=0.2.2,<0.5": f"TodoList Memory Skills {_CORE} * HumanInTheLoop",
    ">=0.5,<0.7": f"TodoList Skills {_CORE} AsyncSubAgent * Memory HumanInTheLoop",
    ">=0.7,<0.7.22": f"Skills {_CORE} AsyncSubAgent * Memory HumanInTheLoop",
    ">=0.7.22,<0.7.27": f"{_CORE} AsyncSubAgent * Skills Memory HumanInTheLoop",
    ">=0.7.27": "Filesystem SubAgent _ParentNotifier Summarization PatchToolCalls AsyncSubAgent"
    " * Skills Memory HumanInTheLoop",
}
