#!/usr/bin/env bash
# Usage: tools/bazel run //:install -- PREFIX
set -euo pipefail

if [[ $# != 1 || -z "$1" || "$1" == -* ]]; then
  echo "found '$*', expected one argument: the directory to install into" >&2
  exit 2
fi
source release/copy_tree.sh
source release/stage.sh

copy_tree "$stage" "$1"
echo "Installed nbits $version. Try: $1/bin/nbits check"
