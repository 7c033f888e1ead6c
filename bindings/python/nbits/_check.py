"""Judges Python functions on the suites. The nbits command makes the cases and the verdicts."""

import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from ._command import name_of, run_check
from ._host import Kernel
from ._node import GATHER, MATMUL
from ._report import Report
from ._subset import Subset, conditions
from .testing import Profile

File: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str]

_KEYWORDS = {MATMUL: "matmul_nbits", GATHER: "gather_block_quantized"}


def _kernels(*functions: Kernel | None) -> dict[str, Kernel]:
    kernels = {op: f for op, f in zip(_KEYWORDS, functions, strict=True) if f is not None}
    if not kernels:
        raise TypeError(f"found no kernel, expected {' or '.join(_KEYWORDS.values())}")
    for op, kernel in kernels.items():
        if not callable(kernel):
            raise TypeError(f"{_KEYWORDS[op]} is {kernel!r}, expected a function")
    return kernels


def _repeated(option: str, values: Names | None) -> list[str]:
    if values is None:
        return []
    listed = [values] if isinstance(values, str) else list(values)
    if not listed:
        raise ValueError(f"{option} is empty, expected a name or None")
    return [word for value in listed for word in (f"--{option}", value)]


def _choice(suite: Names | None, only: Subset | None, group: Names | None = None) -> list[str]:
    subset = conditions(only or {})
    return _repeated("suite", suite) + _repeated("only", subset or None) + _repeated("group", group)


def _as_python(summary: str, kernels: Mapping[str, Kernel]) -> str:
    """Rewrites each command that the summary suggests as the call that does the same."""

    def call(command: re.Match[str]) -> str:
        words = shlex.split(command[1])
        options: dict[str, list[str]] = {}
        for option, value in zip(words[::2], words[1::2], strict=False):
            options.setdefault(option.removeprefix("--"), []).append(value)
        arguments = [f"{_KEYWORDS[op]}={name_of(kernel)}" for op, kernel in kernels.items()]
        for key, values in options.items():
            if key == "repeat":
                arguments.append(f"repeat={values[0]}")
            elif key not in ("kernel", "timeout"):
                arguments.append(f"{key}={json.dumps(values if values[1:] else values[0])}")
        return f"nbits.check({', '.join(arguments)})"

    return re.sub(r"nbits check (.*--kernel .*)", call, summary)


def check(
    matmul_nbits: Kernel | None = None,
    gather_block_quantized: Kernel | None = None,
    *,
    only: Subset | None = None,
    suite: Names | None = None,
    group: Names | None = None,
    filter: Names | None = None,
    id: Names | None = None,
    cases: File | None = None,
    profile: Profile = "strict",
    repeat: int = 1,
    known_failures: File | None = None,
    update_known_failures: bool = False,
    html: File | None = None,
    junit: File | None = None,
) -> Report:
    """Judges a function for either operator, or both. The keywords are options of `nbits check`.

    A function is called as `kernel(A, B, scales, zero_points=, g_idx=, bias=, **attributes)` or as
    `kernel(data, indices, scales, zero_points=, **attributes)`, on the calling thread. It is given
    valid cases only, as read-only numpy arrays, with None for an omitted input and every attribute
    present. It returns an array or a CPU torch tensor. NotImplementedError is a refusal, and any
    other exception is a crash.

    `only` names the subset that the functions support, such as
    `{"type": "FLOAT", "block_size": [32, 64], "K": range(32, 8193, 32)}` or `["K%32=0"]`. With it
    the default suites are full, layers and graphs, and without it the default is golden.
    """
    kernels = _kernels(matmul_nbits, gather_block_quantized)
    arguments = _choice(suite, only, group) + _repeated("filter", filter) + _repeated("id", id)
    arguments += ["--profile", profile, "--repeat", str(repeat)]
    files = {"cases": cases, "known-failures": known_failures, "html": html, "junit": junit}
    for option, path in files.items():
        arguments += [] if path is None else [f"--{option}", os.fspath(path)]
    arguments += ["--update-known-failures"] if update_known_failures else []

    with tempfile.TemporaryDirectory() as directory:
        verdicts = Path(directory, "report.json")
        ok, summary = run_check(kernels, [*arguments, "--json", str(verdicts)])
        report = Report(_as_python(summary, kernels).strip())
        report.ok, report.json = ok, json.loads(verdicts.read_bytes())
    return report


def groups(
    matmul_nbits: Kernel | None = None,
    gather_block_quantized: Kernel | None = None,
    *,
    only: Subset | None = None,
    suite: Names | None = None,
) -> list[str]:
    """Names the groups of the cases that `check` would run with these arguments, and runs none."""
    kernels = _kernels(matmul_nbits, gather_block_quantized)
    _, listing = run_check(kernels, [*_choice(suite, only), "--list"])
    return list(dict.fromkeys(line.partition(" ")[2] for line in listing.splitlines()))
