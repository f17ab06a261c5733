"""YAML as plain data, with the line of every key.

Scalars stay text, and the model gives them their types. So `off` is a level and not false, and
`1.10` is a tag and not a number.
"""

import json
from contextlib import suppress

import yaml

from lgcompat_rules.model.finding import quoted

MAX_BYTES = 100_000
MAX_VALUES = 20_000  # with aliases expanded
MAX_CHARACTERS = 1_000_000  # the same
MAX_DEPTH = 12

KeyPath = tuple[str | int, ...]

_CORE = "tag:yaml.org,2002:"
_PLAIN_TAGS = {"str", "int", "float", "bool", "null", "timestamp", "seq", "map", "merge", "value"}
_TOO_DEEP = f"The policy is past the limit of {MAX_DEPTH} levels of nesting: flatten it."
TOO_LARGE = f"The policy is past the limit of {MAX_BYTES // 1000} kB: shorten it."


class InvalidPolicy(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line, self.message = line, message


class PolicyDocument:
    def __init__(self, content: bytes) -> None:
        self._lines: dict[KeyPath, int] = {(): 1}
        self._values = self._characters = 0
        root = _composed(content)
        self.data = None if root is None else self._plain(root, ())

    def line(self, path: KeyPath) -> int:
        """Of that key, or of the nearest one around it."""
        return self._lines.get(path) or self.line(path[:-1])

    def _plain(self, node: yaml.Node, path: KeyPath, depth: int = 0) -> object:
        line = node.start_mark.line + 1
        self._lines.setdefault(path, line)
        self._values += 1
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limit = f"the limit of {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            raise InvalidPolicy(line, f"The policy expands past {limit}: use fewer aliases.")
        if depth > MAX_DEPTH:
            raise InvalidPolicy(line, _TOO_DEEP)
        _require_plain(node)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*path, n), depth + 1) for n, item in enumerate(node.value)]
        self._characters += len(node.value)
        if node.tag == f"{_CORE}null":
            return None
        typed = path[2:4] == ("threads", "metadata") or path[:2] == ("rehearsal", "answers")
        if typed and node.tag != f"{_CORE}str":
            # These stand for JSON, where 42 is not "42".
            with suppress(ValueError, RecursionError):
                return json.loads(node.value.lower())
        return node.value

    def _mapping(self, node: yaml.MappingNode, path: KeyPath, depth: int) -> dict[str, object]:
        own: dict[str, object] = {}
        inherited: dict[str, object] = {}
        lines: dict[str, int] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise InvalidPolicy(line, "This key is not a plain word: put it in quotes.")
            _require_plain(key)
            self._characters += len(key.value)
            if key.value in lines:
                twice = f"{quoted(key.value)} is already set on line {lines[key.value]}"
                raise InvalidPolicy(line, f"{twice}: keep one of the two.")
            lines[key.value] = self._lines[(*path, key.value)] = line
            if key.tag != f"{_CORE}merge":
                own[key.value] = self._plain(value, (*path, key.value), depth)
                continue
            for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(shared := self._plain(source, path, depth), dict):
                    raise InvalidPolicy(line, "`<<` needs an alias of a mapping: check its anchor.")
                inherited = shared | inherited
        return inherited | own


def _require_plain(node: yaml.Node) -> None:
    if node.tag.removeprefix(_CORE) not in _PLAIN_TAGS:
        tag = quoted(node.tag.replace(_CORE, "!!"))
        line = node.start_mark.line + 1
        raise InvalidPolicy(line, f"The tag {tag} is not allowed: write a plain value.")


def _composed(content: bytes) -> yaml.Node | None:
    if len(content) > MAX_BYTES:
        raise InvalidPolicy(1, TOO_LARGE)
    try:
        node: yaml.Node | None = yaml.compose(content, Loader=yaml.SafeLoader)
    except RecursionError:
        raise InvalidPolicy(1, _TOO_DEEP) from None
    except (ValueError, OverflowError):  # PyYAML's own slips, as on the escape "\UFFFFFFFF"
        advice = "check its `\\` escapes and `%` directives"
        raise InvalidPolicy(1, f"The policy is not valid YAML: {advice}.") from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise InvalidPolicy(line, "The policy is not plain text: save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = quoted(", ".join(filter(None, (error.context, error.problem))))
        advice = "check the indentation, colons and quotes on this line and the one above"
        if "'\\t'" in cause:
            advice = "use spaces, not tabs"
        elif content.startswith(b"```"):
            advice = "remove the Markdown fence around it"
        elif "\N{NO-BREAK SPACE}".encode() in content:
            advice = "replace its non-breaking spaces with plain ones"
        elif "alias" in cause:
            advice = "put a value that starts with `*` in quotes"
        raise InvalidPolicy(line, f"The policy is not valid YAML ({cause}): {advice}.") from None
    return node
