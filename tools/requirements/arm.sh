# Gives the Python environment $1 a launcher of an Arm Python under qemu. tools/runtimes runs this.
# QEMU_CPU chooses the CPU, and with it ONNX Runtime's kernels. The default has dotprod and i8mm.
set -euo pipefail

venv="$1"
tools="$(dirname "${BASH_SOURCE[0]}")/.."
qemu="$("$tools/prefix" arm-qemu)/bin/qemu-execve-aarch64"
python="$(CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.34 MAMBA_PYC=false "$tools/prefix" arm)"

"$venv/bin/pip" install --quiet --target "$venv/arm" --only-binary=:all: --python-version 3.11 \
  --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
  --constraint "$tools/requirements/current.txt" onnx onnxruntime
# Otherwise the emulated Python would compile the standard library at each start.
"$venv/bin/python" -m compileall -q -x '/(test|site-packages|lib2to3)/' "$python/lib/python3.11"

cat >"$venv/bin/launch" <<END
#!/usr/bin/env bash
export QEMU_CPU="\${QEMU_CPU:-neoverse-v1}"
export PYTHONPATH=$(printf %q "$venv/arm")"\${PYTHONPATH:+:\$PYTHONPATH}"
exec $(printf '%q ' "$qemu" -L "$python/aarch64-conda-linux-gnu/sysroot" "$python/bin/python3.11")"\$@"
END
chmod +x "$venv/bin/launch"
