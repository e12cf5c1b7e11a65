"""``--set NAME=VALUE``: a method's own settings, found from the fields of its class."""

from collections.abc import Iterable
from dataclasses import fields
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin, get_type_hints

import click

from labelsift._errors import InputError
from labelsift.detectors import detector_class

if TYPE_CHECKING:
    from labelsift.detectors._base import Method


def configured(method: str, assignments: Iterable[str]) -> "Method":
    """The detector of that name, with each ``NAME=VALUE`` applied."""
    detector = detector_class(method)
    hints = get_type_hints(detector)
    names = {name.lower(): name for name in _defaults(method)}
    settings = {}
    for assignment in assignments:
        typed, equals, value = assignment.partition("=")
        name = names.get(typed.strip().lower().replace("-", "_"))
        if name is None or not equals:
            raise InputError(f"cannot --set {assignment!r}. {describe(method)}")
        try:
            settings[name] = _convert(value.strip(), hints[name])
        except click.BadParameter as error:
            raise InputError(f"--set {name}: {error.message}") from None
    return detector(**settings)


def describe(method: str) -> str:
    """A method's settings with their defaults, as they would be typed."""
    listed = " ".join(f"{name}={_typed(value)}" for name, value in _defaults(method).items())
    return f"{method} takes: {listed}" if listed else f"{method} has no settings"


def _defaults(method: str) -> dict[str, Any]:
    detector: Any = detector_class(method)()
    return {field.name: getattr(detector, field.name) for field in fields(detector) if field.init}


def _typed(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ",".join(map(_typed, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _convert(text: str, hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        if NoneType in arguments and text.lower() == "none":
            return None
        *earlier, last = (each for each in arguments if each is not NoneType)
        for each in earlier:
            try:
                return _convert(text, each)
            except click.BadParameter:
                continue
        return _convert(text, last)
    if origin is Literal:
        return click.Choice(arguments).convert(text, None, None)
    if origin is not None:
        return tuple(_convert(each.strip(), arguments[0]) for each in text.split(",") if each)
    return click.types.convert_type(hint).convert(text, None, None)
