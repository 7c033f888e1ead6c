#!/usr/bin/env bash
# Usage: tools/bazel run //:archive -- DIRECTORY
set -euo pipefail

if [[ $# != 1 || -z "$1" || "$1" == -* ]]; then
  echo "found '$*', expected one argument: the directory for the wheel and the archives" >&2
  exit 2
fi
source release/stage.sh

mkdir -p "$1"

# The wheel is the Python package with a whole installation inside it.
contents="$scratch/wheel"
mkdir "$contents"
cp -rL --no-preserve=mode "$built/bindings/python/nbits" "$contents"
cp -rl "$stage" "$contents/nbits/prefix"
# A wheel cannot hold a link, and for the linker this script does the same.
rm "$contents/nbits/prefix/lib/libnbits.so"
echo 'INPUT(libnbits.so.0)' >"$contents/nbits/prefix/lib/libnbits.so"
metadata="$contents/nbits-$version.dist-info"
cp -rL --no-preserve=mode "$built/release/wheel" "$metadata"
sed -i "s/@VERSION@/$version/; s/@MACHINE@/$(uname -m)/" "$metadata"/*
cat "$source/README.md" >>"$metadata/METADATA"
python="$("$source/tools/prefix" wheel)/bin/python"
SOURCE_DATE_EPOCH=0 "$python" -I -m wheel pack --dest-dir "$scratch" "$contents" >/dev/null
wheel="$(basename "$scratch"/*.whl)"
publish "$scratch/$wheel" "$1/$wheel"

# The archive is a Bazel repository too.
put "$built/release/bazel/nbits.BUILD" "$stage/BUILD.bazel"
put "$built/release/bazel/defs.bzl" "$stage/defs.bzl"
echo "module(name = \"nbits\", version = \"$version\")" >"$stage/MODULE.bazel"
echo 'workspace(name = "nbits")' >"$stage/WORKSPACE"
cp -r "$share/testdata/golden" "$scratch/nbits-golden-$version"
cp -r "$share/testdata/golden-extended" "$scratch/nbits-golden-$version/extended"
put "$source/docs/cases.md" "$scratch/nbits-golden-$version/README.md"

pack "nbits-$version" "$1/nbits-$version-linux-$(uname -m).tar.gz"
pack "nbits-golden-$version" "$1/nbits-golden-$version.tar.gz"
