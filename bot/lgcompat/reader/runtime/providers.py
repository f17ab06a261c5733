"""The providers of chat models that a file names."""

import re
from collections.abc import Iterator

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
_COMMENT = re.compile(rb"(?m)(?:^|\s)#.*")
_HINT = re.compile(rb"Chat[A-Z]|[Mm]odel|MODEL|_agent\(")


def named(content: bytes) -> Iterator[tuple[str, int]]:
    """Each mention, with its line."""
    if _HINT.search(content):
        for number, line in enumerate(content.splitlines(), 1):
            for match in _NAMED.finditer(_COMMENT.sub(b"", line[:1000])):
                yield match.lastgroup or "", number
