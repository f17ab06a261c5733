"""The providers of chat models that a file names."""

import re

from lgcompat.reader.memory import remembered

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
_COMMENT = re.compile(rb"(?m)(?:^|\s)#.*")
# A name alone on its line, as in a list, an enum or a table. A default or a model in use is none.
_ENTRY = re.compile(
    rb"""(?i)\s+(?![\w"']*(default|model|llm))([\w"']+ ?[=:] ?)?["'][^"']+["'],?\s*(#|$)"""
)
_CATALOGUE = 3  # providers among one file's entries
_HINTS = (b"Chat", b"model", b"Model", b"MODEL", b"_agent(")


@remembered
def named(content: bytes) -> list[tuple[str, int]]:
    """Each mention, with its line. A catalogue of models mentions each provider once."""
    if not any(hint in content for hint in _HINTS):
        return []
    lines = _lines_with_words(content)
    found = [
        (match.lastgroup or "", number)
        for number, line in lines.items()
        for match in _NAMED.finditer(_COMMENT.sub(b"", line))
    ]
    entries = {mention for mention in found if _ENTRY.match(lines[mention[1]])}
    offered = dict(sorted(entries, reverse=True))
    if len(offered) < _CATALOGUE:
        return found
    return [*(mention for mention in found if mention not in entries), *offered.items()]


def _lines_with_words(content: bytes) -> dict[int, bytes]:
    starts = set()
    for word in _WORDS:
        found = content.find(word)
        while found >= 0:
            starts.add(content.rfind(b"\n", 0, found) + 1)
            found = content.find(word, content.find(b"\n", found))
    lines, number, counted = {}, 1, 0
    for start in sorted(starts):
        number, counted = number + content.count(b"\n", counted, start), start
        lines[number] = content[start : start + 1000].partition(b"\n")[0]
    return lines
