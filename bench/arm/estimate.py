"""Estimates the speed of our Arm kernels, and of ONNX Runtime's, without an Arm machine.

It records one whole call of each under qemu, counts its instructions, cuts one turn of its inner
loop out of the recording, and has llvm-mca simulate that on a model of the CPU. The simulation
knows nothing of caches or memory. docs/arm.md has the results.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent

# For each CPU that qemu emulates, these are the models of llvm-mca that get its kernels, with the
# number of their vector pipes. Each pipe starts one multiplication in a cycle.
MODELS = {"neoverse-n1": {"neoverse-n1": 2}, "neoverse-v1": {"neoverse-v1": 4, "neoverse-v2": 4}}

# Each is M, K, N, the block size and the accuracy level.
SHAPES = ["1,4096,4096,32,4", "128,1024,1024,32,4", "128,1024,1024,128,4"]
SHAPES += ["1,2048,2048,32,0", "96,512,512,32,0"]

# These are the instructions that multiply whole vectors, as a mask and the bits below it.
MULTIPLICATIONS = {
    "sdot": [(0xFFE0FC00, 0x4E809400), (0xFFC0F400, 0x4F80E000)],
    "smmla": [(0xFFE0FC00, 0x4E80A400)],
    "fmla": [(0xFFE0FC00, 0x4E20CC00), (0xFFC0F400, 0x4F801000)],
}
TURNS = 200


def inner_loop(recording: Any) -> tuple[Any, str, int, float]:
    """Finds the loop that holds most of the call's commonest multiplications.

    Returns the code of one usual turn, that instruction's name, how often a turn has it, and the
    share of all such instructions that one turn executes.
    """
    addresses, codes = recording.T
    matches = {
        name: np.any([codes & mask == bits for mask, bits in forms], axis=0)
        for name, forms in MULTIPLICATIONS.items()
    }
    name = max(matches, key=lambda name: matches[name].sum())
    # The loop over the blocks may have others inside it. Only it has the FMLA that applies a scale.
    places, counts = np.unique(addresses[matches["fmla"]], return_counts=True)
    visits = np.flatnonzero(addresses == places[counts.argmax()])
    middle = np.argsort(np.diff(visits), kind="stable")[len(visits) // 2]
    turn = slice(visits[middle], visits[middle + 1])
    count = int(matches[name][turn].sum())
    return codes[turn], name, count, count / matches[name].sum()


def disassemble(llvm: Path, codes: Any) -> str:
    text = " ".join(map(hex, codes.tobytes()))
    command = [str(llvm / "llvm-mc"), "--disassemble", "-triple=aarch64", "-mattr=+all"]
    return subprocess.check_output(command, input=text, text=True)


def cycles(llvm: Path, assembly: str, model: str) -> float:
    command = [str(llvm / "llvm-mca"), "-mtriple=aarch64", f"-mcpu={model}", f"-iterations={TURNS}"]
    report = subprocess.check_output(command, input=assembly, text=True, stderr=subprocess.PIPE)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / TURNS


def record(arguments: argparse.Namespace, cpu: str, directory: Path) -> list[str]:
    """Makes the recordings in `directory`, and returns the shape and the caller of each."""
    package = directory / "nbits"
    shutil.copytree(HERE.parents[1] / "bindings/python/nbits", package)
    (package / "prefix/lib").mkdir(parents=True)
    shutil.copy(arguments.library, package / "prefix/lib")
    environment = os.environ | {
        "QEMU_CPU": cpu,
        "QEMU_PLUGIN": str(arguments.recorder.resolve()),
        "PYTHONPATH": str(directory),
        "OPENBLAS_NUM_THREADS": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    command = [arguments.python, HERE / "calls.py", *(arguments.shape or SHAPES)]
    return subprocess.check_output(command, cwd=directory, env=environment, text=True).splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="a Python for Arm, as from `tools/runtimes arm`")
    parser.add_argument("llvm", type=Path, help="the directory of llvm-mca and llvm-mc")
    parser.add_argument("recorder", type=Path, help="recorder.so, for this machine")
    parser.add_argument("library", type=Path, help="libnbits.so.0, for Arm")
    parser.add_argument("--shape", action="append", help="M,K,N,BLOCK_SIZE,LEVEL; may be repeated")
    parser.add_argument("--show", action="store_true", help="print each loop")
    arguments = parser.parse_args()

    print("These are estimates. The first two figures are for 1,000 products.")
    print("model        shape                kernel    instructions  cycles  busy")
    for cpu, models in MODELS.items():
        with tempfile.TemporaryDirectory() as directory:
            for number, line in enumerate(record(arguments, cpu, Path(directory))):
                shape, caller = line.split()
                thousands = np.prod([int(size) for size in shape.split(",")[:3]]) / 1000
                recording = np.fromfile(Path(directory, str(number)), "<u4").reshape(-1, 2)
                codes, name, count, share = inner_loop(recording)
                assembly = disassemble(arguments.llvm, codes)
                for model, pipes in models.items():
                    turn = cycles(arguments.llvm, assembly, model)
                    print(
                        f"{model}  {shape:20} {caller:9} {len(recording) / thousands:12.1f}"
                        f"  {turn / (share * thousands):6.1f}  {count / pipes / turn:4.0%} {name}"
                    )
                if arguments.show:
                    print(assembly)


if __name__ == "__main__":
    main()
