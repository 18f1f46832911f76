"""Defines the decorator of every record, and the type of the JSON that records are made from."""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, dataclass_transform

T = TypeVar("T")

Json = dict[str, Any]  # an object as the API server has it, before it is a record


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Makes a frozen dataclass with slots, and compiles nothing until it is used: 150 load at start-up.

    `dataclass` would compile six methods for each, and a signature for its docstring.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__
    kind: Any = dataclass(slots=True, init=False, eq=False, repr=False)(cls)
    names = [member.name for member in fields(kind)]
    shown = [member.name for member in fields(kind) if member.repr]
    values = attrgetter(*names)

    def first_init(self: T, /, *args: Any, **named: Any) -> None:
        kind.__init__ = _compiled_init(kind)
        kind.__init__(self, *args, **named)

    def equals(self: T, other: object) -> Any:
        if type(other) is not kind:
            return NotImplemented
        return self is other or values(self) == values(other)

    kind.__init__ = first_init
    kind.__setattr__ = kind.__delattr__ = _refuse
    kind.__reduce__ = lambda self: (kind, tuple(getattr(self, name) for name in names))
    kind.__eq__ = equals
    kind.__hash__ = lambda self: hash(values(self))
    kind.__repr__ = lambda self: f"{kind.__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in shown)})"
    made: type[T] = kind
    return made


def _refuse(self: object, name: str, *_: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change the field {name!r}")


def _compiled_init(kind: Any) -> Callable[..., None]:
    """Compiles an __init__ that fills the slots directly, in half the time of a frozen dataclass's."""
    scope: dict[str, Any] = {"_MISSING": MISSING}
    parameters, body = [], []
    for member in fields(kind):
        name = value = member.name
        scope[f"_set_{name}"], scope[f"_default_{name}"] = getattr(kind, name).__set__, member.default
        if member.default_factory is not MISSING:
            scope[f"_new_{name}"] = member.default_factory
            value = f"_new_{name}() if {name} is _MISSING else {name}"
        required = member.default is MISSING and member.default_factory is MISSING
        parameters.append(name if required else f"{name}=_default_{name}")
        body.append(f"_set_{name}(self, {value})")
    if hasattr(kind, "__post_init__"):
        body.append("self.__post_init__()")
    exec(f"def {kind.__name__}(self, {', '.join(parameters)}): {'; '.join(body)}", scope)
    made: Callable[..., None] = scope[kind.__name__]
    return made
