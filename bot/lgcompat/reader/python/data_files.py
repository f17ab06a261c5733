"""What a parser makes of a data file of the repository, which is then a constant like any other."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from itertools import count

from lgcompat.reader.limits import MAX_DATA_PARTS
from lgcompat.reader.python import calls, containers, paths
from lgcompat.reader.python import values as v
from lgcompat.reader.python.interpreter import Interpreter
from lgcompat.reader.python.parsers import PARSERS, Parser
from lgcompat.reader.python.scopes import Site


def _model(name: str, parse: Parser) -> v.Model:
    def parsed(py: Interpreter, call: v.Call) -> v.Value:
        plain = len(call.args) == 1 and not (call.kwargs or call.rest)
        text = (py.text(call.get(0)) or paths.text_of(py, call.get(0))) if plain else None
        try:
            if text is not None:
                return _value(py, parse(text), call.site, count())
        except (ValueError, RecursionError, csv.Error):
            pass
        return calls.unmodelled(py, v.External(name), call)

    return lambda py, call: py.later(call.values(), call.site, lambda: parsed(py, call))


def _value(py: Interpreter, data: object, site: Site, parts: Iterator[int]) -> v.Value:
    if next(parts) > MAX_DATA_PARTS:  # YAML's aliases can make a short file endless
        raise ValueError
    if isinstance(data, list):
        return v.Seq(
            "list", [v.Element(_value(py, item, site, parts)) for item in data], born=py.path
        )
    if isinstance(data, dict):
        table = v.Table(born=py.path)
        for pair in data.items():
            key, value = (_value(py, part, site, parts) for part in pair)
            table.entries[containers.hashed(py, key)] = key, value
        return table
    if isinstance(data, str | int | float | None):
        return v.Const(data)
    raise ValueError


MODELS: dict[str, v.Model] = {name: _model(name, parse) for name, parse in PARSERS.items()}
