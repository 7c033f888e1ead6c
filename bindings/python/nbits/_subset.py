"""Python's spelling of a subset, as the conditions that `--only` takes."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

Value: TypeAlias = str | int
Subset: TypeAlias = Mapping[str, Value | Iterable[Value]] | str | Iterable[str]

# A range that no conditions describe is listed, which one argument can do for this many values.
_MOST_VALUES = 10_000


def _conditions_on(key: str, values: Value | Iterable[Value]) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    if isinstance(values, tuple) and [type(value) for value in values] == [int, int]:
        raise ValueError(f"{key} is {values}, expected a list for two values or a range for bounds")
    if isinstance(values, range) and values:
        step = abs(values.step)
        least, most = sorted([values[0], values[-1]])
        if least % step == 0:
            multiples = [f"{key}%{step}=0"] if step > 1 else []
            return [f"{key}>={least}", f"{key}<={most}", *multiples]
        if values[_MOST_VALUES:]:
            raise ValueError(f"{key} is {values}, expected it to start at a multiple of its step")
    listed = ",".join(map(str, values))
    if not listed:
        raise ValueError(f"only has no value for {key}, expected at least one")
    return [f"{key}={listed}"]


def conditions(subset: Subset) -> list[str]:
    if isinstance(subset, Mapping):
        return [c for key, values in subset.items() for c in _conditions_on(key, values)]
    return [subset] if isinstance(subset, str) else list(subset)
