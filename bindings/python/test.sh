#!/usr/bin/env bash
# Usage: bindings/python/test.sh [PYTEST ARGUMENTS...]
# Builds the wheel and installs it into a new environment. On that it runs the package's tests, the
# pytest examples and the examples in the manual's pages, or else what the arguments name.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

tools/bazel run --noshow_progress //:archive -- "$scratch"

# The environment borrows numpy, pytest and ONNX Runtime from the pinned one, and downloads nothing.
runtimes="$(tools/runtimes)"
"$runtimes" -m venv --without-pip "$scratch/venv"
python="$scratch/venv/bin/python"
packages() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }
packages "$runtimes" >"$(packages "$python")/runtimes.pth"
"$python" -m pip install --quiet --no-index --no-compile "$scratch"/*.whl

# The examples build with `cc` and `c++`, which are the toolchain's here.
toolchain="$(tools/prefix cxx)"
printf '#!/bin/sh\nexec %q "$@"\n' "$toolchain/bin/clang" >"$scratch/venv/bin/cc"
printf '#!/bin/sh\nexec %q "$@"\n' "$toolchain/bin/clang++" >"$scratch/venv/bin/c++"
chmod +x "$scratch"/venv/bin/c{c,++}
export PATH="$scratch/venv/bin:$(tools/prefix release)/bin:$PATH"
export OBJDUMP="$toolchain/bin/objdump" ORT_DISABLE_TELEMETRY=1

[[ $# -gt 0 ]] || set -- bindings/python/tests docs
"$python" -B -m pytest --quiet -p no:cacheprovider "$@"
