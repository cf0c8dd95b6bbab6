"""The named tuples that factorisations return. `info` is an int32 status for each matrix."""

from typing import Generic, NamedTuple, TypeVar

Array = TypeVar("Array")


class LUFactors(NamedTuple, Generic[Array]):
    """U with L below its diagonal, and the row that each step exchanged, from 1."""

    LU: Array
    pivots: Array


class LUFactorsEx(NamedTuple, Generic[Array]):
    """LUFactors, and the first pivot that is 0, from 1."""

    LU: Array
    pivots: Array
    info: Array


class SolutionEx(NamedTuple, Generic[Array]):
    """A solution, which means nothing where its status is not 0."""

    result: Array
    info: Array


class InverseEx(NamedTuple, Generic[Array]):
    """An inverse, which means nothing where its status is not 0."""

    inverse: Array
    info: Array


class SVD(NamedTuple, Generic[Array]):
    """The factors of `U @ diag(S) @ Vh`."""

    U: Array
    S: Array
    Vh: Array


class SVDEx(NamedTuple, Generic[Array]):
    """An SVD, and 1 for a matrix that is not finite or 2 for one that did not converge."""

    U: Array
    S: Array
    Vh: Array
    info: Array


class SingularValuesEx(NamedTuple, Generic[Array]):
    """Singular values, and the status of SVDEx."""

    S: Array
    info: Array
