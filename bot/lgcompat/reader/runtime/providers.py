"""The providers of chat models that a file names."""

import re

# By the name that LangChain gives each: its classes, and the beginnings of its models' names.
_PROVIDERS = {
    "anthropic": ("ChatAnthropic", "claude-"),
    "openai": ("(?:Azure)?ChatOpenAI", r"gpt-\d|o\d-(?:mini|pro)"),
    "google_genai": ("ChatGoogleGenerativeAI", r"gemini-\d"),
    "google_vertexai": ("ChatVertexAI", ""),
    "bedrock_converse": ("ChatBedrock(?:Converse)?", ""),
    "mistralai": ("ChatMistralAI", "m[ia]stral-"),
    "deepseek": ("ChatDeepSeek", "deepseek-"),
    "xai": ("ChatXAI", "grok-"),
    **{
        name.lower(): (f"Chat{name}", "")
        for name in ("Groq", "Ollama", "Cohere", "Fireworks", "Together", "OpenRouter")
    },
}
_PREFIXES = {"openai": "(?:azure_)?openai", "bedrock_converse": "bedrock(?:_converse)?"}


def _pattern(name: str, classes: str, models: str) -> str:
    prefix = _PREFIXES.get(name, name)
    texts = [rf"{prefix}[:/](?!\S*embed)[\w{{]", *filter(None, [models])]
    return (
        rf"(?P<{name}>{classes}\(|(?<=[\"' ])(?:{'|'.join(texts)})"
        rf"|model_provider\W{{1,4}}{prefix}\b)"
    )


_NAMED = re.compile(
    rf"\b(?:{'|'.join(_pattern(n, *signs) for n, signs in _PROVIDERS.items())})".encode()
)
# Every match has one of these, and they are far quicker to look for.
_WORDS = (
    *(b"Chat", b"claude-", b"gpt-", b"-mini", b"-pro", b"gemini-", b"stral-", b"grok-", b"bedrock"),
    *map(str.encode, _PROVIDERS),
)
_WORD = re.compile(b"|".join(_WORDS))
_COMMENT = re.compile(rb"(?m)(?:^|\s)#.*")
_HINT = re.compile(rb"Chat[A-Z]|[Mm]odel|MODEL|_agent\(")


def named(content: bytes) -> list[tuple[str, int]]:
    """Each mention, with its line."""
    if not _HINT.search(content) or not _has_word(content):
        return []
    return [
        (match.lastgroup or "", number)
        for number, line in enumerate(content.splitlines(), 1)
        if _WORD.search(line)
        for match in _NAMED.finditer(_COMMENT.sub(b"", line[:1000]))
    ]


def _has_word(content: bytes) -> bool:
    return any(word in content for word in _WORDS)
