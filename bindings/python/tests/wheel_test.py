"""What the wheel carries besides the Python modules."""

import importlib.metadata
import os
import re
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

import nbits

ONE = "matmul-f32-b4-bs32-l0-m2-k128-n6-zp-bias-exact"


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, capture_output=True, **options).stdout


def test_the_versions_agree():
    assert output_of("nbits", "--version") == f"nbits {nbits.__version__}\n"
    assert importlib.metadata.version("nbits") == nbits.__version__


def test_the_command_passes_its_own_check():
    assert " pass, 0 wrong" in output_of("nbits", "check")


@pytest.mark.parametrize("runtime", ["onnxruntime", "onnxruntime-nbits"])
def test_runtimes_come_from_the_python_of_the_wheel(runtime):
    command = [sys.executable, "-m", "nbits", "check", "--runtime", runtime, "--filter", ONE]
    assert "1 pass" in output_of(*command, env={"PATH": "/nowhere"})


def test_a_session_runs_on_the_plug_in():
    model = nbits.PREFIX / "share/nbits/testdata/golden" / ONE / "model.onnx"
    feed = {"A": np.ones((2, 128), np.float32)}
    expected = onnxruntime.InferenceSession(model).run(None, feed)[0]
    for _ in range(2):
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        session = onnxruntime.InferenceSession(model, nbits.session_options(options))
        assert session.get_providers()[0] == "nbits"
        assert session.run(None, feed)[0].tolist() == expected.tolist()


def versions_needed(path):
    """Gives each symbol version that a file asks of a library, with the library's name."""
    headers = output_of(os.environ.get("OBJDUMP", "objdump"), "--private-headers", path)
    for library, lines in re.findall(r"required from (\S+):\n((?: +0x.*\n)+)", headers):
        for family, number in re.findall(r"([A-Z]+)_([\d.]+)$", lines, re.MULTILINE):
            yield library, family, tuple(map(int, number.split(".")))


def test_nothing_needs_more_than_manylinux_2_28_has():
    programs = [path for path in nbits.PREFIX.glob("[bl]i[nb]/**/*") if path.is_file()]
    programs = [path for path in programs if path.read_bytes().startswith(b"\x7fELF")]
    assert len(programs) > 10
    bundled = {path.name for path in programs}
    # The C++ runtime of such a system is that of GCC 8.
    newest = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}
    needs = [(path.name, *need) for path in programs for need in versions_needed(path)]
    from_system = [need for need in needs if need[1] not in bundled]
    assert any(family == "GLIBC" for _, _, family, _ in from_system)
    assert not [need for need in from_system if need[3] > newest[need[2]]]
    # The loader would take the system's library for one of ours that had its name.
    assert not bundled & {"libstdc++.so.6", "libgcc_s.so.1"}
