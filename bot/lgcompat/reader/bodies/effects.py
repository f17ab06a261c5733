"""Which library calls only compute, and in what way the others reach outside."""

from functools import lru_cache
from typing import Literal

Kind = Literal["effect", "clock", "random", "network"]

RUNS = frozenset(
    {"invoke", "ainvoke", "stream", "astream", "astream_events", "astream_log", "batch", "abatch"}
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Methods of strings, containers, dates, messages and models that neither act nor change anything.
DATA_METHODS = _words("""
    get items keys values copy count index union intersection difference issubset issuperset
    lower upper casefold title capitalize strip lstrip rstrip split rsplit splitlines partition
    rpartition join replace format format_map startswith endswith removeprefix removesuffix find
    rfind isdigit isalpha isalnum isnumeric isspace islower isupper zfill ljust rjust center encode
    decode model_dump model_dump_json model_copy dict json to_dict _asdict isoformat strftime
    timestamp total_seconds date weekday astimezone group groups groupdict hexdigest digest text
    get_secret_value most_common pretty_repr substitute safe_substitute
""")
# They give back the same runnable, set up differently.
CONFIGURING = _words("""
    with_config with_retry with_types with_listeners with_fallbacks bind bind_tools
    with_structured_output configurable_fields
""")
LOGGING = _words("debug info warning warn error exception critical log success trace")
_PURE_METHODS = (
    CONFIGURING
    | LOGGING
    | _words("""
    format_messages format_prompt from_messages from_template partial override raise_for_status
    as_retriever get_format_instructions render add_node add_edge add_conditional_edges
    set_attribute start_as_current_span
""")
)
_PURE_LIBRARIES = _words("""
    abc ast base64 binascii bisect builtins calendar collections contextlib copy dataclasses
    datetime decimal difflib enum fnmatch fractions functools hashlib heapq hmac html inspect
    itertools jinja2 json math numbers numpy operator os.environ os.getenv os.path pprint.pformat
    pydantic re statistics string textwrap types typing typing_extensions unicodedata urllib.parse
    uuid yaml zoneinfo tiktoken gettext
    langchain.messages langchain.chat_models.init_chat_model langchain_core.messages
    langchain_core.output_parsers langchain_core.prompts langchain_core.runnables.config
    langchain_core.runnables.ensure_config langchain_core.utils langgraph.config.get_config
    langgraph.config.get_stream_writer langgraph.graph langgraph.prebuilt.tools_condition
    langgraph.writer langgraph.runtime.stream_writer
""")
_INSPECTING = _words("""
    inspect typing asyncio.iscoroutinefunction functools.wraps functools.update_wrapper
    builtins.callable builtins.hasattr builtins.setattr builtins.type builtins.id builtins.repr
    builtins.print
""")
_LOGGERS = _words("logging loguru structlog traceback warnings")
_ACTING = _words("builtins.print builtins.open builtins.input json.dump yaml.dump yaml.safe_dump")
_ACCESSORS = _words("get_runtime get_store get_config init_chat_model init_embeddings")
_CLOCKS = _words("""
    time.time time.time_ns time.monotonic time.monotonic_ns time.perf_counter time.perf_counter_ns
    time.localtime time.gmtime time.strftime time.ctime datetime.now datetime.utcnow datetime.today
    arrow.now arrow.utcnow pendulum.now pendulum.today django.now
""")
_RANDOM = _words("random secrets numpy.random os.urandom uuid.uuid1 uuid.uuid4 uuid.uuid7")
_NETWORK = _words("""
    requests httpx aiohttp urllib.request urllib3 http.client socket websockets grpc smtplib boto3
    redis psycopg psycopg2 asyncpg pymongo openai anthropic langgraph_sdk
""")
_STORES = _words("langgraph.store langgraph.runtime.store langgraph.config.get_store")


def kind_of(origin: str, method: str = "") -> Kind | None:
    """Of calling `origin`, or a method of what came from it. None when the call only computes."""
    name = f"{origin}.{method}" if method else origin
    package, last = name.partition(".")[0], name.rpartition(".")[2]
    if f"{package}.{last}" in _CLOCKS and (not method or package != "time"):
        return "clock"
    if last[:1].isupper() or last in _ACCESSORS or method in _PURE_METHODS:
        return None  # making a client or a message does nothing yet
    if _within(name, _RANDOM):
        return "random"
    if _within(name, _NETWORK):
        return "network"
    if _within(name.replace("()", ""), _ACTING) or method in RUNS:
        return "effect"
    return None if is_log(name) or _within(name, _PURE_LIBRARIES) else "effect"


def only_looks(name: str) -> bool:
    """Whether it leaves a function that it is given uncalled."""
    return _within(name, _INSPECTING)


def is_log(name: str) -> bool:
    return _within(name, _LOGGERS) or name.rpartition(".")[2] in LOGGING - {"log", "trace"}


def is_remote(origin: str) -> bool:
    """Whether `get` and its like are requests on an object of this origin, and not look-ups."""
    return (_within(origin, _NETWORK) or _within(origin, _STORES)) and not origin.endswith(")")


@lru_cache(maxsize=20_000)
def _within(name: str, prefixes: frozenset[str]) -> bool:
    while name and name not in prefixes:
        name = name.rpartition(".")[0]
    return bool(name)
