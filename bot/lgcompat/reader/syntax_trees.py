"""Imports libcst with nodes that are quicker to make and to test. Only for the worker process."""

import dataclasses
import importlib
from abc import ABCMeta
from typing import Any

_dataclass = dataclasses.dataclass


def import_libcst() -> None:
    """Must come before any other import of it."""
    dataclasses.dataclass = _unfrozen
    try:
        cst = importlib.import_module("libcst")
    finally:
        dataclasses.dataclass = _dataclass
    _speed_up(cst.CSTNode)
    _skip_validation(cst)


def _unfrozen(cls: Any = None, /, **options: Any) -> Any:
    """A frozen class takes twice as long to define, and its instances three times to make."""

    def define(cls: type) -> Any:
        is_node = any(base.__name__ == "CSTNode" for base in cls.__mro__)
        lean = {"frozen": False, "eq": False, "repr": False} if is_node else {}
        return _dataclass(cls, **options | lean)

    return define(cls) if cls else define


class _Concrete(ABCMeta):
    __instancecheck__ = type.__instancecheck__


def _speed_up(kind: type) -> None:
    """libcst's nodes are abstract classes, whose `isinstance` took a fifth of a read.

    None has a virtual subclass, so the plain test gives the same answers. Nodes also compare by
    identity, as any object does, but say so in Python.
    """
    setattr(kind, "__hash__", object.__hash__)  # noqa: B010
    setattr(kind, "__eq__", object.__eq__)  # noqa: B010
    kind.__class__ = _Concrete
    subclasses: list[type] = kind.__subclasses__()
    for subclass in subclasses:
        _speed_up(subclass)


def _skip_validation(cst: Any) -> None:
    """libcst checks each node as if it had been made by hand, which took a quarter of a parse."""
    cst.CSTNode.__post_init__ = object.__init__
    # The parser itself lets a bare `except:` stand before another handler.
    cst.Try.__post_init__ = cst.Try._validate
