"""The decorator of every record, and what records are made from."""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")

Json = dict[str, Any]  # an object as the API server has it, before it is a record


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """A frozen dataclass with slots, made in half the time: a hundred of them are on the start-up path.

    `dataclass` would compile a comparison, a hash and a repr for each, and a signature for its docstring.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__
    kind: Any = dataclass(frozen=True, slots=True, eq=False, repr=False)(cls)
    names = [member.name for member in fields(kind)]
    values = attrgetter(*names)
    kind.__eq__ = lambda self, other: values(self) == values(other) if type(other) is kind else NotImplemented
    kind.__hash__ = lambda self: hash(values(self))
    kind.__repr__ = lambda self: f"{kind.__name__}({', '.join(f'{n}={getattr(self, n)!r}' for n in names)})"
    made: type[T] = kind
    return made
