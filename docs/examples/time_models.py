"""Times the models of make_models.py in ONNX Runtime, with and without the plug-in.

python time_models.py DIRECTORY PLUGIN [--threads N] [--option KEY=VALUE]... [--model NAME]...

Each side has a process of its own, so that its peak memory is its own, and the two take turns.
It prints Markdown. The difference is the norm of the two outputs' difference over that of stock's.
"""

import argparse
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

# A workload is a number of tokens that are already in the cache, and a number of new ones.
Workload = tuple[int, int]
ENCODER = [(0, 16), (0, 128), (0, 512)]
DECODER = [(0, 16), (16, 1), (0, 128), (128, 1), (0, 1024), (1024, 1)]
MODELS = {
    "smollm2": ("smollm2/model.onnx", "smollm2.tokens.npy", DECODER),
    "minilm": ("minilm.onnx", "minilm.tokens.npy", ENCODER),
    "minilm-dequantize": ("minilm-dequantize.onnx", "minilm.tokens.npy", ENCODER),
}
TURN_SECONDS = 0.15
REST_SECONDS = 0.05  # The threads of the side that ran last go on spinning for a while.


class Side:
    """One session. Each process has one, and `call` reaches it."""

    def load(self, model: Path, threads: int, plugin: str | None, options: dict[str, str]) -> float:
        config = ort.SessionOptions()
        config.intra_op_num_threads = threads
        config.log_severity_level = 3
        start = time.perf_counter()
        if plugin:
            ort.register_execution_provider_library("nbits", os.path.realpath(plugin))
            devices = [device for device in ort.get_ep_devices() if device.ep_name == "nbits"]
            config.add_provider_for_devices(devices, options)
        self.session = ort.InferenceSession(model, config, enable_fallback=False)
        return time.perf_counter() - start

    def bind(self, tokens: np.ndarray, past: int, caches: dict[str, Any]) -> Callable[[], Any]:
        """Returns a function that runs the tokens from `past` on, and gives the first output."""
        binding = self.session.io_binding()
        arrays = {
            "input_ids": tokens[None, past:],
            "attention_mask": np.ones((1, len(tokens)), np.int64),
            "token_type_ids": np.zeros((1, len(tokens)), np.int64),
        }
        for name in {value.name for value in self.session.get_inputs()} - caches.keys():
            binding.bind_cpu_input(name, arrays[name])
        first = self.session.get_outputs()[0]
        output = np.empty((1, len(tokens) - past, first.shape[-1]), np.float32)
        binding.bind_ortvalue_output(first.name, ort.OrtValue.ortvalue_from_numpy(output))
        # As in onnxruntime-genai, the past and the present share one buffer.
        for name, cache in caches.items():
            binding.bind_ortvalue_input(name, cache)
            binding.bind_ortvalue_output(name.replace("past_key_values", "present"), cache)
        return lambda: self.session.run_with_iobinding(binding) or output

    def prepare(self, text: np.ndarray, workload: Workload) -> np.ndarray:
        """Runs the workload once, and returns the last rows of its output."""
        past, new = workload
        tokens = np.resize(text, past + new)
        caches = {
            value.name: ort.OrtValue.ortvalue_from_numpy(
                np.zeros((1, value.shape[1], len(tokens), 64), np.float32)
            )
            for value in self.session.get_inputs()
            if value.name.startswith("past_key_values")
        }
        self.run: Callable[[], Any] = list  # This frees the last workload's buffers.
        if past:
            self.bind(tokens[:past], 0, caches)()
        self.run = self.bind(tokens, past, caches)
        return np.asarray(self.run()[0, -16:])

    def turn(self) -> float:
        time.sleep(REST_SECONDS)
        times: list[float] = []
        while sum(times) < TURN_SECONDS:
            start = time.perf_counter()
            self.run()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def peak_megabytes(self) -> float:
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


SIDE = Side()


def call(method: str, *arguments: Any) -> Any:
    return getattr(SIDE, method)(*arguments)


def describe(workload: Workload) -> str:
    past, new = workload
    return f"One token after {past}, ms" if past else f"{new} tokens, ms"


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def compare(name: str, arguments: argparse.Namespace) -> None:
    model, tokens, workloads = MODELS[name]
    text = np.load(arguments.directory / tokens)
    options = dict(option.split("=", 1) for option in arguments.option)
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as stock, ProcessPoolExecutor(1, spawn) as ours:

        def on_both(*what: Any) -> list[Any]:
            return [side.submit(call, *what).result() for side in (stock, ours)]

        def report(what: str, pairs: list[list[float]], digits: int, difference: str = "") -> None:
            sides = [f"{statistics.median(side):.{digits}f}" for side in zip(*pairs, strict=True)]
            ratio = statistics.median(theirs / mine for theirs, mine in pairs)
            row(name, what, *sides, f"{ratio:.2f}", difference)

        path = arguments.directory / model
        for file in path.parent.glob(path.name + "*"):
            file.read_bytes()  # Neither side shall wait for the disk.
        loads = [
            1e3 * side.submit(call, "load", path, arguments.threads, plugin, options).result()
            for side, plugin in [(stock, None), (ours, arguments.plugin)]
        ]
        peaks = []
        for workload in workloads:
            theirs, mine = on_both("prepare", text, workload)
            difference = np.linalg.norm(mine - theirs) / np.linalg.norm(theirs)
            turns = [[1e3 * t for t in on_both("turn")] for _ in range(arguments.turns)]
            report(describe(workload), turns, 2, f"{difference:.0e}")
            peaks.append(on_both("peak_megabytes"))
        report("Loading, ms", [loads], 0)
        report("Peak memory after the shortest input, MB", peaks[:1], 0)
        report("Peak memory after the longest input, MB", peaks[-1:], 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("plugin")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--option", action="append", default=[], help="of the provider")
    parser.add_argument("--model", action="append", choices=MODELS)
    parsed = parser.parse_args()
    row("Model", "Measure", "Stock", "Plug-in", "Ratio", "Difference")
    row(*["---"] * 6)
    for each in parsed.model or MODELS:
        compare(each, parsed)
