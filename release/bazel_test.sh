#!/usr/bin/env bash
# Usage: release/bazel_test.sh UNPACKED_ARCHIVE KERNEL_LIBRARY
# Uses the release's test macro from a module under Bazel 9, and from a WORKSPACE under Bazel 7.
# The library is the FLOAT, 4-bit example kernel.
set -euo pipefail
source="$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")"
archive="$(realpath "$1")"
python="$("$source/tools/runtimes")"
scratch="$(mktemp -d)"
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
mkdir "$scratch/user"
cp "$2" "$scratch/user/kernel.so"
cd "$scratch/user"

cat >BUILD <<'END'
load("@nbits//:defs.bzl", "nbits_conformance_test")
platform(name = "host")
FEW = ["--filter", "matmul-*f16-b4-*"]
nbits_conformance_test(name = "listed", adapter = "adapter", args = FEW, known_failures = "known.txt", shard_count = 2)
nbits_conformance_test(name = "unlisted", adapter = "adapter", args = FEW)
nbits_conformance_test(name = "kernel", kernel = "kernel.so", suite = "golden", only = ["type=FLOAT", "bits=4"])
END
printf '#!/bin/sh\nexec %q -B %q\n' "$python" "$archive/share/nbits/conformance/adapters/onnxruntime_adapter.py" >adapter
chmod +x adapter
cp "$source/testdata/known/onnxruntime.txt" known.txt

# use ENVIRONMENT OPTIONS... runs the tests with the Bazel of tools/env/ENVIRONMENT.yml.
use() {
  local bazel
  bazel="$("$source/tools/prefix" "$1")"
  JAVA_HOME="$bazel/lib/jvm" "$bazel/bin/bazel-real" --batch --ignore_all_rc_files \
    --output_user_root="$bazel/share/bazel" --output_base="$scratch/$1" test --noshow_progress \
    --host_platform=:host --platforms=:host --sandbox_add_mount_pair=/tmp \
    "${@:2}" :listed :unlisted :kernel |
    tee summary || true
  if [[ "$(grep -cE '^//:(listed|kernel) .*PASSED' summary)" != 2 ]]; then
    cat bazel-testlogs/{listed/*,kernel}/test.log
    exit 1
  fi
  grep -q '^//:unlisted .*FAILED' summary
  grep -q '<testcase' bazel-testlogs/listed/shard_2_of_2/test.xml
  grep -q unsupported bazel-testlogs/unlisted/test.log
}

# All but the first repository is there to keep Bazel offline.
cat >WORKSPACE <<END
# __SKIP_WORKSPACE_SUFFIX__
local_repository(name = "nbits", path = "$archive")
local_repository(name = "platforms", path = __embedded_dir__ + "/platforms")
load("@bazel_tools//tools/sh:sh_configure.bzl", "sh_configure")
sh_configure()
END
use bazel --noenable_bzlmod --incompatible_check_sharding_support
rm WORKSPACE

cat >MODULE.bazel <<END
bazel_dep(name = "nbits")
local_path_override(module_name = "nbits", path = "$archive")
END
# Bazel's own tools depend on modules from its registry. To stay offline, each gets a stand-in with
# no more than those tools load, which also shows that the macro needs none of them.
modules="$("$source/tools/prefix" bazel-modules)"
embedded="$(JAVA_HOME="$modules/lib/jvm" "$modules/bin/bazel-real" --batch --ignore_all_rc_files \
  --output_user_root="$modules/share/bazel" --output_base="$scratch/bazel-modules" info install_base)"
overrides=()
for name in $(sed -n '/repo_name = None/d; s/^bazel_dep(name = "\([^"]*\)".*/\1/p' "$embedded/embedded_tools/MODULE.bazel"); do
  mkdir "$scratch/$name"
  echo "module(name = \"$name\")" >"$scratch/$name/MODULE.bazel"
  overrides+=(--override_module="$name=$scratch/$name")
done
cp -r "$embedded"/platforms/* "$scratch/platforms"
echo 'HOST_CONSTRAINTS = []' >"$scratch/platforms/host/constraints.bzl"
# stand_in MODULE PACKAGE RULE defines a rule that only passes its sources on.
stand_in() {
  mkdir -p "$scratch/$1/$2"
  touch "$scratch/$1/$2/BUILD"
  echo "def $3(name, srcs = [], **_): native.filegroup(name = name, srcs = srcs)" >"$scratch/$1/$2/$3.bzl"
}
stand_in rules_shell shell sh_binary
stand_in rules_cc cc cc_binary
stand_in rules_cc cc cc_library
use bazel-modules "${overrides[@]}" --registry="file://$scratch" --incompatible_autoload_externally= \
  --coverage_report_generator=:adapter --coverage_output_generator=:adapter
