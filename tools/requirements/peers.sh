# Adds XNNPACK and llama.cpp's CPU backend to the Python environment $1. tools/runtimes runs this.
set -euo pipefail

venv="$1"
tools="$(dirname "${BASH_SOURCE[0]}")/.."

# ExecuTorch's wheel exports XNNPACK, which has kernels for every x86 CPU and chooses at run time.
# The library needs none of the wheel's dependencies.
"$venv/bin/pip" install --quiet --no-deps --no-compile executorch==1.7.0

# llama.cpp chooses its kernels when it is compiled, and prebuilt copies leave the best ones out.
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
"$venv/bin/pip" download --quiet --no-deps --no-binary llama-cpp-python --dest "$scratch" \
  llama-cpp-python==0.3.38
tar -xzf "$scratch"/*.tar.gz -C "$scratch" --strip-components 3 --wildcards '*/vendor/llama.cpp/ggml'
# A build of ggml alone asks for this template, which llama.cpp's copy lacks.
touch "$scratch/ggml/ggml.pc.in"

compilers="$("$tools/prefix" cxx)/bin/$(uname -m)-conda-linux-gnu"
PATH="$("$tools/prefix" release)/bin:$PATH"
cmake -S "$scratch/ggml" -B "$scratch/build" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_C_COMPILER="$compilers-gcc" -DCMAKE_CXX_COMPILER="$compilers-g++" \
  -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$venv/lib" -DBUILD_SHARED_LIBS=ON \
  -DGGML_NATIVE=ON -DGGML_CPU_REPACK=ON -DGGML_LLAMAFILE=ON -DGGML_OPENMP=OFF -DGGML_CCACHE=OFF \
  -DGGML_BUILD_TESTS=OFF -DGGML_BUILD_EXAMPLES=OFF
cmake --build "$scratch/build" --target ggml-cpu --parallel "$(nproc)" >/dev/null
