"""The named tuples that operations return."""

from typing import Generic, NamedTuple, TypeVar

Values = TypeVar("Values")
Indices = TypeVar("Indices")


class TopK(NamedTuple, Generic[Values, Indices]):
    """The chosen elements and their positions. One that was not asked for is None."""

    values: Values
    indices: Indices


class Sorted(NamedTuple, Generic[Values, Indices]):
    """The elements in order, and their positions."""

    values: Values
    indices: Indices


class Running(NamedTuple, Generic[Values, Indices]):
    """The element that leads at each position of a row, and its position."""

    values: Values
    indices: Indices


class Selected(NamedTuple, Generic[Values, Indices]):
    """One element of each row, and its position. Indices that were not asked for are None."""

    values: Values
    indices: Indices


class WithStatus(NamedTuple, Generic[Values]):
    """A result, and an int32 scalar on its device that is 1 if an index was out of range."""

    values: Values
    status: Values


class Nonzero(NamedTuple, Generic[Indices]):
    """Coordinates, padded with -1, and the number of nonzero elements as a scalar on the device."""

    indices: Indices
    count: Indices  # type: ignore[assignment]
