"""Results for NumPy arrays."""

import tracemalloc

import numpy as np
import ordinate
import pytest


def unaligned(x):
    moved = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def field_of_records(x):
    records = np.zeros(x.shape, [("x", x.dtype), ("pad", np.uint8)])
    records["x"] = x
    return records["x"]


FORMS = {
    "plain": lambda x: x,
    "reversed": lambda x: x[::-1, ::-1],
    "fortran": np.asfortranarray,
    "read-only broadcast": lambda x: np.broadcast_to(x[0], x.shape),
    "unaligned": unaligned,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "field of records": field_of_records,
    "subclass": lambda x: x.view(np.recarray),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "dtype", ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
)
def test_forms_and_dtypes(form, dtype):
    x = FORMS[form](np.random.default_rng(0).integers(0, 50, (9, 70)).astype(dtype))
    for dim in (0, 1):
        values, indices = ordinate.topk(x, 6, dim, largest=False)
        wanted = np.argsort(x, dim, kind="stable").take(range(6), dim)
        assert type(values) is type(indices) is np.ndarray
        assert (values.dtype, indices.dtype) == (dtype, np.int64)
        assert np.array_equal(indices, wanted)
        assert np.array_equal(values, np.take_along_axis(x, wanted, dim))


def test_scalars_and_empty_arrays():
    values, indices = ordinate.topk(np.array(2.5), 1)
    assert (values.shape, values, indices) == ((), 2.5, 0)
    assert ordinate.topk(np.empty((0, 4), ">f4"), 2).values.shape == (0, 2)


@pytest.mark.parametrize("dtype", [np.int32, np.dtype("i4"), "int32"])
def test_options(dtype):
    top = ordinate.topk(
        np.array([[1, 9, 5]]), np.int64(3), lengths=np.array([2]), index_dtype=dtype
    )
    assert (top.indices.dtype, top.indices.tolist()) == (np.int32, [[1, 0, -1]])


def test_out_is_written_in_place():
    storage = np.zeros(2)
    ordinate.topk(np.array([1.0, 9.0, 5.0]), 2, out=(storage[::-1], None))
    assert storage.tolist() == [5, 9]


def test_the_input_is_not_copied():
    x = np.zeros((1000, 2000))[::-1, ::2]
    tracemalloc.start()
    ordinate.topk(x, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10
