"""Options that several commands share, and that reach each command as one value."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


def option_group(name: str, build: Callable[..., Any]) -> Callable[[Command], Command]:
    """A decorator that shows typer the parameters of `build` in place of a command's parameter `name`.

    The command is then called with what `build` makes of those options.
    """
    options = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def expanded(**arguments: Any) -> None:
            value = build(**{option: arguments.pop(option) for option in options})
            command(**arguments, **{name: value})

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != name]
        shown = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in (*own, *options.values())]
        expanded.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
        expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
        return expanded

    return decorate
