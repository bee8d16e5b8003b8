"""Click's options and arguments for the registry's `Option`s, and the flags that several commands share."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from slowsight.api.options import SHARED_OPTIONS, Option
from slowsight.core.errors import SettingsError

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combined(*decorators: Decorator) -> Decorator:
    """Return several options as one decorator. ``--help`` lists them in the order given."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def list_or_none(_context: click.Context, _parameter: click.Parameter, values: Sequence[Any]) -> list[Any] | None:
    """Return the values of a repeated flag as a list, or None if the flag was left out. It is a callback for click."""
    return list(values) if values else None


def flag_for(option: Option, default: Any = None, required: bool = False) -> Decorator:
    """Return an option's flag."""
    names = option.flags or ("--" + option.name.replace("_", "-"),)
    if option.kind.type is bool:
        unset = None if "/" in names[0] else False  # A pair of switches may both be left out.
        return click.option(*names, option.name, is_flag=True, default=unset, help=option.help)
    metavar = option.metavar or option.kind.metavar
    settings: dict[str, Any] = {"type": option.kind.type, "metavar": metavar, "required": required}
    if option.repeated:
        settings |= {"multiple": True, "callback": list_or_none}
    elif default is not None:
        settings["default"] = default
    return click.option(*names, option.name, help=option.help or f"The same as giving {metavar} first.", **settings)


def argument_for(option: Option, name: str, required: bool) -> Decorator:
    """Return a positional option as an argument, whose value goes to the command's parameter ``name``."""
    metavar = option.metavar or option.kind.metavar
    if option.repeated:
        metavar += "..."
    if not required:
        metavar = f"[{metavar}]"
    # If there is a flag too, click cannot know whether the argument is missing. `given_once` then says so.
    settings: dict[str, Any] = {"type": option.kind.type, "metavar": metavar, "required": required and not option.flags}
    if option.repeated:
        settings |= {"nargs": -1, "callback": list_or_none}
    return click.argument(name, **settings)


def given_once(option: Option, as_argument: Any, as_flag: Any, required: bool) -> Any:
    """Return the value of an option that may be given either as an argument or by a flag."""
    values = [value for value in (as_argument, as_flag) if value is not None]
    if len(values) > 1 or (required and not values):
        metavar = option.metavar or option.kind.metavar
        raise SettingsError(f"Give {metavar} once, either after the command or with {option.flags[0]}.")
    return values[0] if values else None


model_flag = flag_for(SHARED_OPTIONS["model"])
within_flag = flag_for(SHARED_OPTIONS["within"])
encoding_flag = flag_for(SHARED_OPTIONS["encoding"])
csv_flag = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
layer_flag = click.option(
    "--layer", type=int, default=-1, metavar="N", help="The layer, counted from 1, or from -1 for the top (default)."
)
