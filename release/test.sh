#!/usr/bin/env bash
# Usage: release/test.sh
# Makes a release in each way that docs/install.md gives, and uses it as others would. pip gets a
# clone of HEAD, which is removed before the release is used.
set -euo pipefail
source="$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")"
python="$("$source/tools/runtimes")"
PATH="$("$source/tools/prefix" release)/bin:$PATH"
# The release is used with the system's own compiler.
export CC=gcc
if (($($CC -dumpversion | cut -d. -f1) < 16)); then
  echo "found GCC $($CC -dumpversion), expected 16 or later" >&2
  exit 2
fi

scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
set -x

# pip_install NAME WHAT installs into a new environment.
pip_install() {
  "$python" -m venv --without-pip "$1"
  "$python" -m pip --python "$1/bin/python" install --quiet --no-compile "$2"
}

# try_package NAME runs the command and the package of such an environment.
try_package() {
  "$1/bin/nbits" check
  "$1/bin/python" -c 'import nbits; r = nbits.check(nbits.matmul_nbits); assert r.ok, r'
}

(
  cd "$source"
  tools/bazel run --noshow_progress //:install -- "$scratch/first place"
  tools/bazel run --noshow_progress //:archive -- "$scratch"
)
git clone --quiet "file://$source" clone
pip_install from-checkout "$scratch/clone"
[[ -z "$(git -C clone status --porcelain)" ]]
pip_install from-git "git+file://$scratch/clone"
rm -rf clone
pip_install from-wheel nbits-*.whl
for environment in from-*; do try_package "$environment"; done

mv "first place" installed
mkdir unpacked golden
tar -xzf nbits-*-linux-*.tar.gz -C unpacked --strip-components=1
tar -xzf nbits-golden-*.tar.gz -C golden --strip-components=1

/sbin/ldconfig -p | sed -n 's/.* => //p' | xargs realpath >system-libraries
for prefix in installed unpacked; do
  $prefix/bin/nbits check
  # Every library is the release's own, or one that the system has registered with the loader.
  ldd $prefix/bin/nbits $prefix/lib/*.so | awk '$2 == "=>" { print $3 }' | xargs realpath -e >needed
  if grep -v -F "$(realpath $prefix)/" needed | grep -v -x -F -f system-libraries; then exit 1; fi
  # The wheel's own test reads the symbol versions of these same files.
  diff -r --exclude=libnbits.so $prefix/lib "$(from-wheel/bin/nbits prefix)/lib"
  cmp $prefix/bin/nbits "$(from-wheel/bin/nbits prefix)/bin/nbits"
done
unpacked/bin/nbits check --cases golden
unpacked/bin/nbits check --cases golden/extended
unpacked/bin/nbits check --runtime onnxruntime-nbits --python "$python" --filter 'matmul-f32-b4-bs512-l0-m1-*'
nm -D --defined-only unpacked/lib/libnbits.so | awk '$3 !~ /^nbits_/ { print; bad = 1 } END { exit bad }'

examples=unpacked/share/nbits/docs/examples
strict_c=("$CC" -std=c23 -O2 -Wall -Wextra -pedantic -Werror)
# The headers go into other people's programs, whose standard is theirs to choose.
"${strict_c[@]}" -std=c99 -fsyntax-only -x c unpacked/include/nbits{,_kernel}.h
"${strict_c[@]}" $examples/matmul.c -o plain \
  $(PKG_CONFIG_PATH="$scratch/unpacked/lib/pkgconfig" pkg-config --cflags --libs nbits)
cmake -S $examples -B build -DCMAKE_PREFIX_PATH="$scratch/installed"
cmake --build build
[[ "$(./plain)" == "16 -64" && "$(build/matmul)" == "16 -64" ]]

# The host builds from the source that is shipped, as it must for another processor.
"${strict_c[@]}" -Iunpacked/include -shared -fPIC $examples/kernel.c -o kernel.so
"${strict_c[@]}" -Iunpacked/include unpacked/share/nbits/bindings/kernel_host/*.c -ldl -o host
unpacked/bin/nbits check --kernel kernel.so --kernel-host ./host --filter 'matmul-f32-b4-*'

"$source/release/bazel_test.sh" unpacked kernel.so
