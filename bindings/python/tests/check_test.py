"""nbits.check, on functions that are right and on functions with one fault each."""

import os

import numpy as np
import pytest

import nbits
from nbits._node import ATTRIBUTE_NAMES
from nbits._subset import conditions

ONE = "matmul-f32-b4-bs32-l0-m2-k128-n6-zp-bias-exact"
right = nbits.reference.matmul_nbits


def test_both_operators_get_valid_cases_with_every_attribute():
    seen = {}

    def noting(op, function):
        def kernel(*inputs, **named):
            seen.setdefault(op, set()).add(frozenset(named) - {"zero_points", "g_idx", "bias"})
            return function(*inputs, **named)

        return kernel

    report = nbits.check(
        matmul_nbits=noting("MatMulNBits", nbits.matmul_nbits),
        gather_block_quantized=noting("GatherBlockQuantized", nbits.gather_block_quantized),
    )
    assert report.ok, report
    assert seen == {op: {frozenset(names)} for op, names in ATTRIBUTE_NAMES.items()}
    assert {case["class"] for case in report.json["cases"]} == {"valid"}
    assert report.counts["pass"] > 600


def test_one_function_gets_its_own_operator_alone():
    report = nbits.check(gather_block_quantized=nbits.gather_block_quantized)
    assert report.ok, report
    assert {case["parameters"]["op"] for case in report.json["cases"]} == {"GatherBlockQuantized"}


def test_a_fault_is_diagnosed_and_the_suggested_call_reruns_it():
    def swapped(A, B, scales, **rest):
        return right(A, B >> 4 | B << 4, scales, **rest)

    report = nbits.check(swapped, filter="matmul-f32-b4-*")
    assert not report.ok and not report
    assert "match a kernel that" in report.findings[0]["cause"]
    call = next(line for line in report.splitlines() if "nbits.check(" in line)
    again = eval(call.strip())
    assert len(again.failures) == 1
    assert "Where the errors (#) lie" in again


def raising(error):
    def kernel(*inputs, **rest):
        raise error

    return kernel


def in_place(A, B, scales, **rest):
    scales *= 2


@pytest.mark.parametrize(
    "kernel, verdict, words",
    [
        (raising(NotImplementedError("no bias")), "unsupported", "no bias"),
        (raising(KeyError("K")), "crashed", "check_test.py:"),
        (in_place, "crashed", "read-only"),
        (lambda *a, **k: None, "wrong", "Y is None, expected float32 [2, 6]"),
        (lambda *a, **k: right(*a, **k).T, "wrong", "Y is float32 [6, 2], expected float32 [2, 6]"),
        (lambda *a, **k: right(*a, **k).astype(float), "wrong", "Y is float64"),
        (lambda *a, **k: np.zeros((2, 6), "f4"), "wrong", "got 0, expected"),
    ],
)
def test_verdicts(kernel, verdict, words):
    report = nbits.check(kernel, filter=ONE)
    assert not report.ok
    (failure,) = report.failures
    assert failure["verdict"] == verdict
    assert words in failure["message"]


def test_constant_weights_are_sent_once():
    calls = []

    def kernel(A, B, scales, **rest):
        calls.append(B)
        return right(A, B, scales, **rest)

    cases = nbits.check(right, filter="matmul-*-repeated-*").json["cases"]
    case = next(case["id"] for case in cases if case["parameters"]["B_source"] == "constant")
    assert nbits.check(kernel, filter=case).ok
    assert len(calls) == 3 and calls[0] is calls[1] is calls[2]


def test_an_interrupt_reaches_the_caller_and_leaves_no_process():
    with pytest.raises(KeyboardInterrupt):
        nbits.check(raising(KeyboardInterrupt()))
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


def test_mistakes_are_errors_and_not_reports():
    with pytest.raises(TypeError, match="found no kernel"):
        nbits.check()
    with pytest.raises(nbits.Error, match="'nothing' matches none"):
        nbits.check(right, filter="nothing")
    with pytest.raises(nbits.Error, match="found the key 'colour', expected one of"):
        nbits.check(right, only={"colour": "red"})
    with pytest.raises(ValueError, match="no value for bits"):
        nbits.check(right, only={"bits": []})
    with pytest.raises(ValueError, match="a range for bounds"):
        nbits.check(right, only={"K": (32, 4096)})


def test_a_subset_is_spelt_as_the_command_takes_it():
    subset = {"type": "FLOAT", "bits": np.int64(4), "block_size": [32, 64], "K": range(32, 100, 32)}
    assert conditions(subset | {"M": range(1, 9), "N": range(1, 6, 2)}) == [
        *("type=FLOAT", "bits=4", "block_size=32,64", "K>=32", "K<=96", "K%32=0"),
        *("M>=1", "M<=8", "N=1,3,5"),
    ]


def test_only_the_subset_runs():
    sizes = set()

    def kernel(*inputs, **named):
        sizes.add((named["bits"], named["K"] % 64))
        return right(*inputs, **named)

    assert nbits.check(kernel, suite="golden", only={"bits": 2, "K": range(64, 1025, 64)}).ok
    assert sizes == {(2, 0)}


def test_the_groups_share_out_the_cases():
    choice = {"matmul_nbits": right, "suite": "golden", "only": {"bits": 8, "type": "FLOAT"}}
    counts = [nbits.check(**choice, group=name).counts["pass"] for name in nbits.groups(**choice)]
    assert len(counts) > 1
    assert sum(counts) == nbits.check(**choice).counts["pass"]


def test_known_failures_and_files(tmp_path):
    known, page = tmp_path / "known.txt", tmp_path / "report.html"
    known.write_text(f"{ONE} crashed\n")

    def kernel(*inputs, **named):
        if named["N"] == 6:
            raise KeyError
        return right(*inputs, **named)

    cases = [ONE, "matmul-f32-b4-bs32-l0-m1-k64-n8-cancel"]
    assert not nbits.check(kernel, filter=cases).ok
    report = nbits.check(kernel, filter=cases, known_failures=known, html=page)
    assert report.ok and report.failures
    assert "KeyError" in page.read_text()
