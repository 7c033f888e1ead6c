#!/usr/bin/env bash
# The command never ends well without evidence, and never harms a user's files.
set -uo pipefail

source cli/testing.sh

twin=matmul-f32-b4-bs32-l0-m2-k128-n6-zp-bias-exact
malformed=matmul-malformed-B-truncated
expect 0 "Wrote 2 cases" export cases --filter $malformed
refuser="while read -r _; do echo '{\"status\": \"refused\"}'; done"

# A run without a pass neither ends well nor touches a list.
echo "* unsupported varies  # precious" | tee list >original
expect 2 "cannot start*status 2" check --cases cases --adapter "exit 2" --known-failures list --update-known-failures
expect 1 "shows nothing*left as it is" check --cases cases --adapter "$refuser" --known-failures list --update-known-failures
expect 1 "shows nothing" check --cases cases --adapter "$refuser" --known-failures list --junit none.xml
cmp list original || fail "the list was changed"
grep -q '<failure type="no-pass"' none.xml || fail "JUnit shows no failure"
expect 1 "" hunt --malformed --seconds 2 --seed 1 --adapter "$refuser"
expect 1 "" hunt --seconds 2 --seed 1 --adapter "$refuser"

for option in --outputs --cases --python --json --known-failures --filter --jobs; do
  expect 2 "after '$option' is empty" check $option ""
  expect 2 "'$option=' is empty" check $option= --jobs=1
done
expect 2 "is empty" export ""

# A refusal that was made elsewhere needs its reason.
expect 0 "" run cases/$twin/model.onnx cases/$twin/test_data_set_0/input_0.pb --output board/$twin/test_data_set_0
expect 1 "1 pass, 0 wrong, 1 crashed" check --cases cases --outputs board
mkdir -p board/$malformed/test_data_set_0
: >board/$malformed/test_data_set_0/refused.txt
expect 1 "1 crashed" check --cases cases --outputs board
echo "B is too short" >board/$malformed/test_data_set_0/refused.txt
expect 0 "2 pass" check --cases cases --outputs board
cp cases/$twin/model.onnx board/$twin
expect 2 "may be the expected ones" check --cases cases --outputs board

# A shard says that it is one, and one without a share does not fail the others.
export TEST_TOTAL_SHARDS=3
TEST_SHARD_INDEX=1 expect 0 "1 case of cases (shard 2 of 3)" check --cases cases --json s.json --junit s.xml --html s.html
grep -q '"shard"' s.json && grep -q "shard 2 of 3" s.xml && grep -q "shard 2 of 3" s.html || fail "a report hides the shard"
TEST_SHARD_INDEX=2 expect 0 "0 cases of cases (shard 3 of 3)" check --cases cases
unset TEST_TOTAL_SHARDS

"$nbits" check --cases cases >/dev/full 2>errors
[[ $? == 2 && "$(<errors)" == *"standard output"* ]] || fail "a lost summary should be an error"

# This mock is right unless it is given 27 threads.
cat >mock <<'END'
while read -r line; do
  out=${line##*'"output_dir":"'} && out=${out%%'"'*}
  [ "$NBITS_THREADS" = 27 ] || cp "$1" "$out"
  echo "{\"status\": \"ok\", \"settings\": {\"threads\": $NBITS_THREADS}}"
done
END
mock="sh mock cases/$twin/test_data_set_0/output_0.pb"
expect 0 "(threads=1,3)*1 pass" check --cases cases --filter $twin --adapter "$mock" --sweep threads=1,3
expect 1 "fails with threads=27 and passes with threads=1,65" check --cases cases --filter $twin --adapter "$mock" --sweep threads=1,27,65 \
  --json sweep.json --junit sweep.xml --html sweep.html
[[ "$(tr -d ' \n' <sweep.json)" == *'"failed_with":["27"],"passed_with":["1","65"]'* ]] || fail "the JSON hides the values"
grep -q "fails with threads=27" sweep.xml && grep -q "fails with threads=27" sweep.html || fail "a report hides the values"
[[ "$(eval "$(grep -m1 -e --filter <<<"$output")")" == *"fails with threads=27"* ]] || fail "the rerun: $output"
expect 0 "threads=1,3,27,65*1 pass" audit cases/$twin/model.onnx --sweep threads=1,3,27,65
expect 2 "reports no setting 'threads'" check --cases cases --adapter "$refuser" --sweep threads=1,2
expect 2 "expected a setting and different values" check --sweep threads=1,,3
expect 2 "both --option and --sweep" check --sweep threads=1,3 --option threads=2

# No output replaces an input or another output, and none is found unwritable only after the run.
cp -r cases before
expect 2 "is one of the inputs" audit cases/$twin/model.onnx --json cases/$twin/model.onnx
expect 2 "is one of the inputs" check --cases cases --json cases/manifest.json
expect 2 "is one of the inputs" check --cases cases --known-failures list --html ./list
expect 2 "is one of the inputs" scoreboard s.json --html s.json
expect 2 "two outputs go to" check --cases cases --json both --junit both
expect 2 "cannot write list/report" check --cases cases --adapter "touch started" --json list/report
[[ ! -e started ]] || fail "the run began although its report could not be written"
diff -r before cases || fail "the cases were changed"

# This link is built as /dev/stdout is.
ln -s /proc/self/fd/1 stream
"$nbits" check --cases cases --json stream >captured
[[ -L stream && "$(<captured)" == *"2 pass"*'"format": 1'* ]] || fail "the report did not follow the summary"

# SIGQUIT cleans up as the other signals do. Job control keeps the shell from ignoring it.
ulimit -c 0
set -m
"$nbits" check --jobs 1 --adapter 'echo $$ >adapter; exec sleep 600' &
set +m
while [[ ! -s adapter ]]; do sleep 0.05; done
kill -QUIT $!
wait $!
[[ $? == 131 && ! -e "/proc/$(<adapter)" ]] || fail "SIGQUIT should end the command and its adapter"

finish
