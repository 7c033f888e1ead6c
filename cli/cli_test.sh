#!/usr/bin/env bash
# The command as a user calls it.
set -uo pipefail

source cli/testing.sh

twin=matmul-f32-b4-bs32-l0-m2-k128-n6-zp-bias-exact

expect 0 "pass, 0 wrong" check
expect 0 "1 case of golden, relaxed profile" check --runtime reference --profile relaxed --filter $twin --json "a b/é.json"
grep -q '"verdict": "pass"' "a b/é.json" || fail "the JSON report has no verdict"

expect 0 "Wrote 2 cases" export cases --filter matmul-malformed-B-truncated
expect 0 "2 pass" check --cases cases
expect 0 "out/output_0.pb: Y FLOAT ?2, 6?" run cases/$twin/model.onnx cases/$twin/test_data_set_0/input_0.pb --output out
cmp out/output_0.pb cases/$twin/test_data_set_0/output_0.pb || fail "run gave another output"
expect 2 "input 'A' is not given" run cases/$twin/model.onnx --output out
expect 0 "K=128 N=6 bits=4*FLOAT ?2, 6?*1 valid, 0 refused" inspect cases/$twin/model.onnx
expect 0 "refused: B holds 383 bytes, expected 384" inspect cases/matmul-malformed-B-truncated/model.onnx
expect 0 "into 0 of 1 MatMulNBits" fuse cases/$twin/model.onnx fused.onnx
expect 0 "0 failed" hunt --seconds 0.2 --seed 1
expect 0 "0 unsupported, 0 failed" hunt --malformed --seconds 0.2 --seed 1

# A failure ends with a command that reruns it alone, whatever quoting that takes.
adapter="while read -r _; do echo '{\"status\": \"ok\"}'; done"
expect 1 "1 wrong, 1 accepted" check --cases cases --adapter "$adapter"
[[ "$(eval "$(grep -m1 -e --filter <<<"$output")")" == *"1 case of cases"*"1 wrong"* ]] || fail "the rerun: $output"
expect 1 "minimal cases saved" hunt --seconds 0.01 --seed 1 --adapter "$adapter"
expect 0 "0 wrong" check --cases nbits-findings

# Outputs that were made elsewhere.
expect 2 "holds exported cases" check --cases cases --outputs cases
expect 2 "found no outputs" check --cases cases --outputs out
expect 0 "" run cases/$twin/model.onnx cases/$twin/test_data_set_0/input_0.pb --output board/$twin/test_data_set_0
mkdir -p board/matmul-malformed-B-truncated/test_data_set_0
echo "B is too short" >board/matmul-malformed-B-truncated/test_data_set_0/refused.txt
expect 0 "2 pass" check --cases cases --outputs board --json board.json --junit board.xml --html board.html
expect 0 "all cases*2 pass*1 pass" scoreboard board.json "a b/é.json" --html both.html
expect 0 "1 case in both: 0 worse*Only in the old report: 1 pass" diff board.json "a b/é.json"
expect 1 "Reproducers:*/$twin/reproduce.py" check --cases cases --adapter "$adapter" --json bad.json --reproducers saved
grep -q "K=128 N=6" saved/$twin/bug.md || fail "the bug report does not describe the node"
expect 2 "is one of the inputs" check --cases cases --reproducers cases
expect 1 "Worse:*pass -> wrong, 1 case*--filter $twin*2 worse" diff board.json bad.json
expect 0 "Better:*wrong -> pass*2 better" diff bad.json board.json
expect 2 "manifest.json*expected a report" diff board.json cases/manifest.json
expect 2 "manifest.json*expected a report" scoreboard cases/manifest.json

expect 2 "cannot read list" check --cases cases --known-failures list
rm -r board/matmul-malformed-B-truncated
expect 0 "1 are known and 0 new" check --cases cases --outputs board --known-failures list --update-known-failures
expect 0 "1 are known and 0 new" check --cases cases --outputs board --known-failures list
expect 1 "B-truncated now passes" check --cases cases --known-failures list

TEST_TOTAL_SHARDS=2 TEST_SHARD_INDEX=1 TEST_SHARD_STATUS_FILE=sharded expect 0 "1 case of cases" check --cases cases
[[ -e sharded ]] || fail "the shard's status file is missing"
expect 0 "1 pass" audit cases/$twin/model.onnx
expect 2 "not audited: Y: B holds 383 bytes" audit cases/matmul-malformed-B-truncated/model.onnx

expect 2 "SUBCOMMAND"
expect 2 "tiny not in" check --suite tiny
expect 2 "'nothing' matches none" check --filter nothing
expect 2 "isa is 'MMX'" check --option isa=MMX
expect 2 "expected KEY=VALUE" check --option threads
expect 2 "absent/manifest.json" check --cases absent
expect 2 "cannot start /absent/python" check --runtime onnxruntime --python /absent/python
expect 2 "expected an ONNX model" inspect cases/manifest.json

# A signal ends the adapter and its children.
"$nbits" check --jobs 1 --adapter 'sleep 600 & echo $! >child; wait' &
while [[ ! -s child ]]; do sleep 0.05; done
kill -TERM $!
wait $!
[[ $? == 143 ]] || fail "the command should end by the signal"
for _ in {1..100}; do grep -qs '^State:.[RSD]' "/proc/$(<child)/status" && sleep 0.05; done
grep -qs '^State:.[RSD]' "/proc/$(<child)/status" && fail "the adapter's child lives on"

# Subsets, ids, lists of suites, and what a run did not reach.
expect 0 "Not reached: MatMulNBits with over*nodes in graphs*To go further: *check --suite full,layers,graphs" check
expect 0 " of golden,graphs where TYPE=float bits=4 K<=64, strict*--only excludes*--suite full,layers" \
  check --suite Golden,graphs --only TYPE=float --only bits=4 --only 'K<=64'
expect 0 " of full,layers,graphs where *--suite extended" check --only op=MatMulNBits --only type=FLOAT16 \
  --only bits=2 --only level=4 --only K=64 --only 'N<=8' --only 'M<=2'
expect 2 "--only 'bit=4': found the key 'bit', expected one of op, type" check --only bit=4
expect 2 "found no case in" check --only 'K>=9' --only 'K<=8' --only op=MatMulNBits
expect 2 "no case with the key K meets --only" check --only 'K%128=0' --only 'K<=100' --suite graphs
expect 2 "excludes the class valid" hunt --only class=malformed
expect 1 "0 failed" hunt --seconds 0.05 --only M=0 --only op=MatMulNBits
expect 0 "1 case of --id" check --id matmul-f32-b4-bs64-l4-m5-k4160-n77-zp-layer
expect 2 "it spells matmul" check --id matmul-f32-b4-bs64-l4-m5-k4160-n77
expect 0 "Wrote" export subset --suite golden --only bits=8 --only type=FLOAT16
expect 0 " pass, 0 wrong" check --cases subset --only level=4
expect 0 "0 failed*Not reached" hunt --seconds 0.2 --only 'N%64=0'
# Zero would pass on every element of this case, so it is no evidence.
expect 1 "shows nothing" check --profile relaxed --id matmul-bf16-b4-bs32-l0-m1-k4096-n8-dense

finish
