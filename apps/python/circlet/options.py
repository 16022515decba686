"""Turns keyword arguments into flags. Which options exist is for the executable alone to know."""

import os
from collections.abc import Iterable, Mapping

Word = str | float | os.PathLike[str]
Option = Word | Iterable[Word] | Mapping[str, Word | Iterable[int]] | None
#: The values of each flag, by its name. A switch has none.
Flags = dict[str, list[str]]


def flags_from(options: Mapping[str, Option]) -> Flags:
    flags: Flags = {}
    for keyword, option in options.items():
        name = keyword.replace("_", "-")
        if option is True:
            flags[name] = []
        elif option is not None and option is not False and (words := _words(option)):
            flags[name] = words
    return flags


def with_values(flags: Flags, name: str, values: Iterable[str]) -> Flags:
    """Replaces the values of a flag that takes some. With none, the flag is left out."""
    others = {other: given for other, given in flags.items() if other != name}
    return others | flags_from({name: values})


def arguments_from(flags: Flags) -> list[str]:
    arguments = []
    for name, values in flags.items():
        arguments += [f"--{name}={value}" for value in values] or [f"--{name}"]
    return arguments


def _words(option: Option) -> list[str]:
    if isinstance(option, Mapping):
        return [f"{name}={_word(value)}" for name, value in option.items()]
    if isinstance(option, Iterable) and not isinstance(option, str):
        return [_word(value) for value in option]
    return [_word(option)]


def _word(value: object) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{','.join(map(str, value))}]"
    return str(value)
