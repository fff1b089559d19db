"""An option that is given twice. The parser would keep only its last value, and say nothing."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

_JOINERS: dict[str, Callable[[list[str]], str]] = {
    "--by": ",".join,
    "--where": lambda conditions: " AND ".join(f"({condition}\n)" for condition in conditions if condition.strip()),
}


def settle_repeats(command: Any, arguments: Sequence[str]) -> list[str]:
    """The arguments, with repeats joined where that has one meaning. Other repeats get a warning."""
    words = list(arguments)
    position = 0
    while position < len(words) and words[position] in getattr(command, "commands", ()):
        command, position = command.commands[words[position]], position + 1
    options = {name: option for option in command.params if option.param_type_name == "option" for name in option.opts}
    given: dict[str, list[str]] = {}
    while position < len(words) and words[position] != "--":
        name, equals, value = words[position].partition("=")
        position += 1
        option = options.get(name)
        if option is None or option.is_flag:
            continue
        if not equals:
            value, position = "".join(words[position : position + 1]), position + option.nargs
        if not option.multiple:
            given.setdefault(name, []).append(value)
    for name, values in given.items():
        if len(set(values)) > 1 and name in _JOINERS:
            words[position:position] = [f"{name}={_JOINERS[name](values)}"]
        elif len(set(values)) > 1:
            print(f"taulab: only the last {name} counts. Where it takes a list, use commas.", file=sys.stderr)
    return words
