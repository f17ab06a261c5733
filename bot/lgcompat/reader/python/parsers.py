"""The parsers of data files, by the names that code calls them by."""

import csv
import io
import json
import tomllib
from collections.abc import Callable

Parser = Callable[[str], object]


def _yaml(text: str) -> object:
    import yaml  # slow to import, and few projects need it

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise ValueError from None


PARSERS: dict[str, Parser] = {
    **dict.fromkeys(("json.load", "json.loads"), json.loads),
    **dict.fromkeys(("tomllib.load", "tomllib.loads"), tomllib.loads),
    "yaml.safe_load": _yaml,
    "csv.DictReader": lambda text: list(csv.DictReader(io.StringIO(text))),
    "csv.reader": lambda text: list(csv.reader(io.StringIO(text))),
}
