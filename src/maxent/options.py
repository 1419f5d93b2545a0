"""How an option is declared: once, as a dataclass field with its default, its check and its help.

The command builds its flags from these fields, and messages name an option with `spelled`.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple

_as_flags = ContextVar("as_flags", default=False)


@contextmanager
def spelling_flags() -> Iterator[None]:
    """Here messages name options as they are typed on the command line."""
    token = _as_flags.set(True)
    try:
        yield
    finally:
        _as_flags.reset(token)


def spelled(name: str, value: str | float | None = None) -> str:
    """`pairs="observed"` in Python, and `--pairs observed` in the command."""
    shown = value if isinstance(value, str | None) else f"{value:g}"
    if _as_flags.get():
        return f"--{name.replace('_', '-')}" + ("" if shown is None else f" {shown}")
    return name if shown is None else f'{name}="{shown}"' if isinstance(value, str) else f"{name}={shown}"


def in_command() -> bool:
    """Whether a remedy is to be one that can be typed on the command line."""
    return _as_flags.get()


def number_or_word(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


class Rule(NamedTuple):
    """What an option takes, beside its default."""

    accepts: Callable[[Any], bool]
    wanted: str
    metavar: str | None
    """What stands for the value in the help, or None for a switch."""
    parse: Callable[[Any], Any] = number_or_word
    """From what was typed to a value."""
    repeated: bool = False


class Declaration(NamedTuple):
    rule: Rule
    help: str
    flag: str | None
    """The command's name for the option, if that is another."""


def option(default: Any, rule: Rule, help: str, flag: str | None = None) -> Any:
    return field(default=default, metadata={"declaration": Declaration(rule, help, flag)})


def check(options: Any) -> None:
    """Refuse the first of a dataclass's options that breaks its rule."""
    for each in fields(options):
        value, (rule, _, flag) = getattr(options, each.name), each.metadata["declaration"]
        is_default = type(value) is type(each.default) and value == each.default
        if not (is_default or rule.accepts(value)):
            name = spelled(flag if flag and in_command() else each.name)
            raise ValueError(f"{name} must be {rule.wanted}, not {value!r}.")


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def is_whole(value: Any) -> bool:
    return is_number(value) and isinstance(value, Integral)


def is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def one_of(*words: str) -> Rule:
    return Rule(lambda value: is_word(value, *words), f"one of {', '.join(words)}", "NAME", str.lower)


SWITCH = Rule(
    lambda value: type(value).__name__ == "bool", "True or False", None, bool
)  # Python's or NumPy's
TEXT = Rule(lambda value: isinstance(value, str) and value != "", "some text", "TEXT", str)
COUNT = Rule(lambda value: is_whole(value) and value >= 0, "a whole number, 0 or more", "N")
AMOUNT = Rule(lambda value: is_number(value) and 0 <= value < math.inf, "a finite number, 0 or more", "V")
