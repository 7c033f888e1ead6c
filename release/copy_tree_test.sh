#!/usr/bin/env bash
# Installing into a prefix whose directories are links, or cannot be used.
set -euo pipefail

source release/copy_tree.sh
cd "$TEST_TMPDIR"

make_stage() {
  rm -rf stage
  mkdir -p stage/{bin,lib/nbits,share/nbits}
  echo "$1" | tee stage/bin/nbits stage/lib/nbits/library >stage/share/nbits/cases
}

mkdir -p prefix elsewhere/{programs,libraries}
chmod 700 elsewhere/programs
ln -s ../elsewhere/programs prefix/bin
ln -s ../elsewhere/libraries prefix/lib
for release in first second; do
  make_stage $release
  copy_tree stage prefix
  [[ -L prefix/bin && -L prefix/lib && "$(stat -c %a elsewhere/programs)" == 700 ]]
  # The command looks for its files from where it really lies.
  beside="$(dirname "$(realpath prefix/bin/nbits)")/.."
  [[ "$(cat prefix/bin/nbits "$beside/lib/nbits/library" "$beside/share/nbits/cases" | uniq)" == "$release" ]]
done

mkdir blocked
touch blocked/share
make_stage third
copy_tree stage blocked && exit 1
[[ "$(ls blocked)" == share ]]
