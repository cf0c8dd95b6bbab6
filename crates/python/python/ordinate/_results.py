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


class LUFactors(NamedTuple, Generic[Values]):
    """U with L below its diagonal, and the row that each step exchanged, from 1."""

    LU: Values
    pivots: Values


class LUFactorsEx(NamedTuple, Generic[Values]):
    """LUFactors, and the first pivot that is 0, from 1."""

    LU: Values
    pivots: Values
    info: Values


class SolutionEx(NamedTuple, Generic[Values]):
    """A solution, which means nothing where its status is not 0."""

    result: Values
    info: Values


class InverseEx(NamedTuple, Generic[Values]):
    """An inverse, which means nothing where its status is not 0."""

    inverse: Values
    info: Values


class SVD(NamedTuple, Generic[Values]):
    """The factors of `U @ diag(S) @ Vh`."""

    U: Values
    S: Values
    Vh: Values


class SVDEx(NamedTuple, Generic[Values]):
    """An SVD, and 1 for a matrix that is not finite or 2 for one that did not converge."""

    U: Values
    S: Values
    Vh: Values
    info: Values


class SingularValuesEx(NamedTuple, Generic[Values]):
    """Singular values, and the status of SVDEx."""

    S: Values
    info: Values
