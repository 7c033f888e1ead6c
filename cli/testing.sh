# Sourced by the shell tests of the command, under Bazel. It moves to a directory of the test's own.

nbits="$PWD/nbits"
cd "$TEST_TMPDIR" || exit
export TMPDIR="$TEST_TMPDIR/tmp"
mkdir "$TMPDIR"
failures=0

fail() {
  echo "FAILED: $*"
  failures=$((failures + 1))
}

# expect STATUS PATTERN ARGUMENTS... runs the command, and leaves what it printed in $output.
expect() {
  local status=$1 pattern=$2
  shift 2
  output="$("$nbits" "$@" 2>&1)"
  [[ $? == "$status" && "$output" == *$pattern* ]] || fail "nbits $* should give $status and '$pattern': $output"
}

finish() {
  [[ -z "$(ls -A "$TMPDIR")" ]] || fail "temporary files were left: $(ls "$TMPDIR")"
  exit $((failures > 0))
}
