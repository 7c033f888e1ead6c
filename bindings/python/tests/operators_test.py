"""The operators, prepared weights and the assertions, on arrays."""

import concurrent.futures
import ctypes
import os
import signal

import ml_dtypes
import numpy as np
import pytest

import nbits

SIZES = {"K": 64, "N": 3, "block_size": 32}


def operands(dtype=np.float32):
    """Column n has the weights (9 + n - 8) * 0.5, and row m the activations m + 1."""
    A = np.repeat(np.array([[1], [2]], dtype), 64, axis=1)
    B = np.repeat(np.array([0x99, 0xAA, 0xBB], np.uint8), 32).reshape(3, 2, 16)
    return A, B, np.full((3, 2), 0.5, dtype)


Y = np.array([[32, 64, 96], [64, 128, 192]], np.float32)


@pytest.mark.parametrize("module", [nbits, nbits.reference])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_matmul(module, dtype):
    y = module.matmul_nbits(*operands(dtype), **SIZES)
    assert y.dtype == dtype
    assert y.tolist() == Y.tolist()
    zero_points, bias = np.full((3, 1), 0x99, np.uint8), np.array([1, 2, 3], dtype)
    y = module.matmul_nbits(*operands(dtype), zero_points, None, bias, **SIZES)
    assert y.tolist() == [[1, 34, 67], [1, 66, 131]]


@pytest.mark.parametrize("module", [nbits, nbits.reference])
def test_gather(module):
    data = np.array([[0x98] * 8, [0x76] * 8], np.uint8)
    scales = np.array([[1], [2]], np.float16)
    assert module.gather_block_quantized(data, [-1, 0], scales).tolist() == [
        [-4, -2] * 8,
        [0, 1] * 8,
    ]
    assert module.gather_block_quantized(data, np.int32(0), scales).shape == (16,)


@pytest.mark.parametrize("module", [nbits, nbits.reference])
def test_a_table_of_4_bit_elements_is_an_array_or_packed(module):
    table = np.array([[1, 2, 3], [-1, 7, -8]], ml_dtypes.int4)
    packed = nbits.Packed(b"\x21\xf3\x87", ml_dtypes.int4, (2, 3))
    zero_points = np.array([[1], [-1]], ml_dtypes.int4)
    for data in table, np.asfortranarray(table), packed:
        rows = module.gather_block_quantized(data, [0, 1], np.ones((2, 1), "f4"), zero_points)
        assert rows.tolist() == [[0, 1, 2], [0, 8, -7]]


def test_packing_pads_only_the_end_and_checks_its_arguments():
    table = np.array([[1, -2, 3]] * 3, ml_dtypes.int4)
    packed = nbits.Packed.of(table)
    assert packed.data.tobytes() == b"\xe1\x13\x3e\xe1\x03"
    assert packed.unpacked().tolist() == table.tolist()
    with pytest.raises(ValueError, match=r"holds 6 bytes, expected 5 for \[3, 3\]"):
        nbits.Packed(bytes(6), ml_dtypes.int4, (3, 3))
    with pytest.raises(TypeError, match="dtype is int8, expected int4"):
        nbits.Packed.of(table.astype(np.int8))


@pytest.mark.parametrize("module", [nbits, nbits.reference])
@pytest.mark.parametrize(
    "name", ["float4_e2m1fn", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
)
def test_every_floating_code_has_the_value_that_ml_dtypes_gives_it(module, name):
    codes = np.arange(16 if name.startswith("float4") else 256, dtype=np.uint8)
    table = codes.view(getattr(ml_dtypes, name)).reshape(2, -1)
    rows = module.gather_block_quantized(table, [0, 1], np.ones((1, 1), "f4"), block_size=0)
    np.testing.assert_array_equal(rows, table.astype(np.float32))


def test_g_idx_chooses_the_scale_of_each_weight():
    A, B, scales = operands()
    scales[:, 1] = 1
    g_idx = np.array([0, 1, 1, 1] * 16, np.int32)
    for y in (
        nbits.matmul_nbits(A, B, scales, None, g_idx, **SIZES),
        nbits.reference.matmul_nbits(A, B, scales, None, g_idx, **SIZES),
        nbits.PreparedMatMul(B, scales, None, g_idx, **SIZES)(A),
    ):
        assert y.tolist() == (1.75 * Y).tolist()
    with pytest.raises(nbits.RefusedError, match=r"g_idx\[1\] is 2, expected 0 to 1"):
        nbits.matmul_nbits(A, B, scales, None, 2 * g_idx, **SIZES)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8])
def test_the_dequantize_linear_form(dtype):
    random = np.random.default_rng(1)
    A = random.integers(-3, 4, (2, 40)).astype(np.float32)
    x, zero_point = (random.integers(-8, 8, (rows, 5)).astype(dtype) for rows in (40, 3))
    scale = random.integers(1, 4, (3, 5)).astype(np.float32)
    block = np.arange(40) // 16
    for given in zero_point, None:
        W = (x.astype(int) - (0 if given is None else given.astype(int)[block])) * scale[block]
        weights = nbits.from_dequantize_linear(x, scale, given, axis=0, block_size=16)
        assert nbits.matmul_nbits(A, **weights).tolist() == (A @ W).tolist()
        assert nbits.PreparedMatMul(**weights)(A).tolist() == (A @ W).tolist()
    with pytest.raises(nbits.RefusedError, match="axis is 1, expected 0"):
        nbits.from_dequantize_linear(x, scale, block_size=16)


def test_arrays_in_any_layout():
    A, B, scales = operands()
    A[:, 0] = 0
    expected = nbits.reference.matmul_nbits(A, B, scales, **SIZES).tolist()
    read_only = np.frombuffer(b"x" + A.tobytes(), np.float32, offset=1).reshape(A.shape)
    for other in np.asfortranarray(A), A.astype(">f4"), np.repeat(A, 2, axis=1)[:, ::2], read_only:
        assert nbits.matmul_nbits(other, B, scales, **SIZES).tolist() == expected
    assert nbits.matmul_nbits(A[:0], B, scales, **SIZES).shape == (0, 3)


def test_torch_tensors_are_not_copied():
    torch = pytest.importorskip("torch")
    for dtype in torch.float32, torch.bfloat16:
        A, B, scales = map(torch.from_numpy, operands())
        A = A.to(dtype).requires_grad_()
        assert nbits._arrays.as_array(A).ctypes.data == A.data_ptr()
        y = nbits.to_torch(nbits.matmul_nbits(A, B, scales.to(dtype), **SIZES))
        assert (y.dtype, y.tolist()) == (dtype, Y.tolist())


def test_a_torch_table_of_8_bit_floats():
    torch = pytest.importorskip("torch")
    table = torch.tensor([[1.5, -2]]).to(torch.float8_e4m3fn)
    assert nbits.gather_block_quantized(table, 0, torch.ones(1, 1)).tolist() == [1.5, -2]


def test_prepared_weights_are_a_copy():
    A, B, scales = operands()
    prepared = nbits.PreparedMatMul(B, scales, **SIZES, context=nbits.Context(threads=2))
    B[:] = scales[:] = 0
    assert prepared(A).tolist() == Y.tolist()
    assert prepared(A[1], np.ones(3, np.float32)).tolist() == [65, 129, 193]
    with pytest.raises(nbits.RefusedError, match=r"A has shape \[2, 63\]"):
        prepared(A[:, 1:])


@pytest.mark.parametrize(
    "change, error, words",
    [
        ({"block_size": 33}, nbits.RefusedError, r"block_size is 33.*\[block-size\]"),
        ({"bit": 8}, TypeError, "found the attribute bit, expected one of"),
        ({"K": 2**64 + 64}, TypeError, "expected a 64-bit integer"),
        ({"K": 64.0}, TypeError, "K is 64.0"),
        ({"K": -1}, nbits.RefusedError, "K is -1"),
        ({"K": 2**62}, nbits.RefusedError, "size-overflow"),
    ],
)
def test_bad_attributes(change, error, words):
    A, B, scales = operands()
    nbits.matmul_nbits(A, B, scales, **SIZES)
    with pytest.raises(error, match=words):
        nbits.matmul_nbits(A, B, scales, **SIZES | change)
    with pytest.raises(error, match=words):
        nbits.PreparedMatMul(B, scales, **SIZES | change)


def test_bad_operands():
    A, B, scales = operands()
    with pytest.raises(ValueError, match="A .*DOUBLE") as refusal:
        nbits.matmul_nbits(A.astype(float), B, scales, **SIZES)
    assert refusal.value.rule == "a-type"
    with pytest.raises(nbits.RefusedError, match="scales"):
        nbits.matmul_nbits(A, B, None, **SIZES)
    with pytest.raises(nbits.RefusedError, match="scales"):
        nbits.PreparedMatMul(B, scales.astype(float), **SIZES)
    with pytest.raises(TypeError, match="complex64"):
        nbits.matmul_nbits(A.astype(np.complex64), B, scales, **SIZES)
    with pytest.raises(nbits.Error, match="isa is 'MMX'"):
        nbits.Context(isa="MMX")


@pytest.mark.parametrize("context", [None, nbits.Context(threads=2)])
def test_threads_do_not_disturb_each_other(context):
    A, B, scales = operands()
    prepared = nbits.PreparedMatMul(B, scales, **SIZES, context=context)

    def work(factor):
        for _ in range(200):
            direct = nbits.matmul_nbits(A * factor, B, scales, **SIZES, context=context)
            assert direct.tolist() == prepared(A * factor).tolist() == (Y * factor).tolist()

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 5)))


def test_the_library_is_called_without_the_gil():
    assert not nbits._library.library.nbits_run._flags_ & ctypes._FUNCFLAG_PYTHONAPI


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_gets_threads_of_its_own():
    context = nbits.Context(threads=2)
    big = np.ones((64, 1024), "f4"), np.full((512, 32, 16), 0x99, "u1"), np.ones((512, 32), "f4")

    def is_right():
        y = nbits.matmul_nbits(*big, K=1024, N=512, block_size=32, context=context)
        return bool((y == 1024).all())

    assert is_right()
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if is_right() else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_the_assertion_reads_like_the_command():
    assert nbits.testing.assert_matmul_nbits(Y, *operands(), **SIZES) == (6, 0)
    wrong = Y.copy()
    wrong[1, 2] += 1
    with pytest.raises(AssertionError, match=r"Y at \[1, 2\] got 193, expected 192") as failure:
        nbits.testing.assert_matmul_nbits(wrong, *operands(), **SIZES)
    assert str(failure.value).endswith("\n  ...\n  ..#")
    with pytest.raises(AssertionError, match=r"Y is DOUBLE \[2, 3\], expected FLOAT"):
        nbits.testing.assert_matmul_nbits(Y.astype(float), *operands(), **SIZES)
    with pytest.raises(ValueError, match="profile is 'loose'"):
        nbits.testing.assert_matmul_nbits(Y, *operands(), **SIZES, profile="loose")


def test_the_assertion_holds_up_to_the_tolerance():
    level_4 = SIZES | {"accuracy_level": 4}
    tolerance = nbits.testing.matmul_nbits_tolerance(*operands(), **level_4)
    np.testing.assert_allclose(tolerance, Y / 254, rtol=0.05)
    near, far = ((Y + share * tolerance).astype(np.float32) for share in (0.99, 1.01))
    nbits.testing.assert_matmul_nbits(near, *operands(), **level_4)
    with pytest.raises(AssertionError, match="6 of 6 elements"):
        nbits.testing.assert_matmul_nbits(far, *operands(), **level_4)
    nbits.testing.assert_matmul_nbits(far, *operands(), **level_4, profile="relaxed")


def test_gather_is_judged_bit_for_bit():
    inputs = np.full((1, 8), 0x88, np.uint8), [0], np.ones((1, 1), np.float32)
    zeros = np.zeros((1, 16), np.float32)
    nbits.testing.assert_gather_block_quantized(zeros, *inputs)
    with pytest.raises(AssertionError, match="got -0, expected 0, bit for bit"):
        nbits.testing.assert_gather_block_quantized(-zeros, *inputs)
