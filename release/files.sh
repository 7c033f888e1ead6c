# Sourced by the scripts that make a release, under `bazel run`. Makes a temporary directory with an
# empty installation, $stage, and has the functions that they share.

built="$PWD"
source="$BUILD_WORKSPACE_DIRECTORY"
version="$(sed -n 's/.*kVersion.*"\(.*\)".*/\1/p' "$source/base/version.h")"

scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
stage="$scratch/nbits-$version"

# put FILE DESTINATION
put() { install -D -m 644 "$1" "$2"; }

# Stages what a program needs to be built against libnbits.so.0.
stage_c_interface() {
  for file in bindings/*.h; do put "$file" "$stage/include/${file##*/}"; done
  put release/nbits.pc "$stage/lib/pkgconfig/nbits.pc"
  for file in release/cmake/*; do put "$file" "$stage/lib/cmake/nbits/${file##*/}"; done
  sed -i "s/@VERSION@/$version/" "$stage/lib/pkgconfig/nbits.pc" "$stage"/lib/cmake/nbits/*
  ln -s libnbits.so.0 "$stage/lib/libnbits.so"
}

# publish FILE DESTINATION copies a finished file. A failed copy leaves no part of it by that name.
publish() {
  cp "$1" "$2.partial"
  mv "$2.partial" "$2"
  echo "Wrote $2"
}

# pack DIRECTORY ARCHIVE publishes a directory of $scratch.
pack() {
  tar -C "$scratch" --sort=name --owner=0 --group=0 --numeric-owner --mtime=@0 -czf "$scratch/packed" "$1"
  publish "$scratch/packed" "$2"
}
