"""What a call from Python costs on a tiny problem: one row, K = N = 32, 4 bits, level 4."""

import timeit

import numpy as np

import nbits

A = np.ones((1, 32), np.float32)
B = np.full((32, 1, 16), 0x99, np.uint8)
SCALES = np.ones((32, 1), np.float32)
ZERO_POINTS = np.zeros((32, 1), np.uint8)
BIAS = np.ones(32, np.float32)
PREPARED = nbits.PreparedMatMul(B, SCALES, K=32, N=32, block_size=32, accuracy_level=4)

CALLS = {
    "prepared weights": lambda: PREPARED(A),
    "three operands": lambda: nbits.matmul_nbits(
        A, B, SCALES, K=32, N=32, block_size=32, accuracy_level=4
    ),
    "five operands": lambda: nbits.matmul_nbits(
        A, B, SCALES, ZERO_POINTS, None, BIAS, K=32, N=32, block_size=32, accuracy_level=4
    ),
}

if __name__ == "__main__":
    for name, call in CALLS.items():
        seconds = min(timeit.repeat(call, number=200, repeat=200)) / 200
        print(f"{name}: {seconds * 1e6:.1f} us")
