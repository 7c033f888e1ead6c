#!/usr/bin/env bash
# `--kernel` as a user calls it, on correct kernels and on kernels with one fault each.
set -uo pipefail

root="$PWD"
source cli/testing.sh
cp "$root"/conformance/functions/{faulty,aligned,misdeclared}.so "$root"/bindings/libnbits.so.0 .
cp "$root"/bindings/libnbits_kernel.so own.so

# check STATUS PATTERN ARGUMENTS... judges the faulty kernel on the golden cases that it supports.
check() { expect "$1" "$2" check --kernel faulty.so --filter 'matmul-f32-b4-*' "${@:3}"; }
one=matmul-f32-b4-bs32-l0-m2-k128-n6-zp-bias-exact
check_one() { expect "$1" "$2" check --kernel faulty.so --filter $one "${@:3}"; }

expect 0 " pass, 0 wrong*Left out" check --kernel own.so
NBITS_ISA=SSE2 expect 0 "own.so * on SSE2*1 pass" check --kernel own.so --filter $one
check 0 " pass, 0 wrong"
FAULT=prints check_one 0 "1 pass"
expect 1 "returned NBITS_KERNEL_UNSUPPORTED" check --kernel faulty.so
[[ "$output" != *gather-* ]] || fail "an operator without a function was run: $output"

# Each fault is named, with its operand.
FAULT=unmasked-store check 1 "wrote past the end of Y"
[[ "$(eval "FAULT=unmasked-store $(grep -m1 -e --filter <<<"$output")")" == *"past the end of Y"* ]] ||
  fail "the rerun: $output"
FAULT=unmasked-store check_one 1 "wrote past the end of Y: at offset 48, and Y ?2, 6? has 48 bytes"
FAULT=loads-next-block check_one 1 "read past the end of B: at offset 384"
FAULT=reads-before-scales check_one 1 "read before the start of scales: at offset -4"
FAULT=repacks-in-place check_one 1 "wrote to the read-only input B"
FAULT=skips-last-element check_one 1 "Y at ?1, 5? was never written (1 of 12 elements)*1 wrong"
FAULT=accumulates check_one 1 "Y at ?0, 0? was read before it was written"
FAULT=returns-seven check_one 1 "returned 7, expected*1 crashed"
FAULT=follows-null check 1 "died of signal 11*last words"
FAULT=dies-in-release check_one 1 "after its last call it died of signal 6"
FAULT=hangs check_one 1 "no reply within 0.2 s*1 timeout" --timeout 0.2

# A kernel gets the alignment that it declares, and no more.
FAULT=needs-alignment check_one 1 "nbits_kernel_alignment*died of signal 6"
FAULT=needs-alignment expect 0 " pass, 0 wrong" check --kernel aligned.so --filter 'matmul-f32-b4-*'
FAULT=unmasked-store expect 1 "wrote past the end of Y" check --kernel aligned.so --filter $one

# A launcher may print before the host starts.
host="$root/bindings/kernel_host/kernel_host"
check_one 0 "1 pass" --kernel-host "echo Welcome; exec '$host'"
check_one 2 "did not load faulty.so: exited with status 3: no route" --kernel-host "echo no route >&2; exit 3"

expect 2 "absent.so: cannot load" check --kernel absent.so
expect 2 "exports no kernel, expected nbits_kernel_matmul or" check --kernel libnbits.so.0
expect 2 "nbits_kernel_alignment is 48, expected a power of two" check --kernel misdeclared.so
expect 2 "--kernel" check --kernel ""
expect 2 "takes none" check --kernel faulty.so --filter 'gather-*'
expect 2 "valid cases only" hunt --kernel own.so --malformed
check_one 2 "expected threads" --option isa=AVX2

expect 0 "$one twins" check --kernel faulty.so --list --group twins
[[ "$output" != *gather-* && "$output" != *mixed* ]] || fail "the list has other cases: $output"
expect 2 "found the group 'tiles', expected one of*matmul-tiles" check --group tiles
expect 0 " pass, 0 wrong" check --kernel own.so --suite graphs --only type=FLOAT --only bits=4
expect 0 "1 pass" check --kernel own.so --id matmul-f32-b4-bs32-l0-m3-k2048-n1001-repeated-exact
FAULT=unmasked-store expect 1 "wrote past the end of Y" check --kernel faulty.so --id matmul-f32-b4-bs32-l0-m1-k2048-n1001-exact

expect 0 "0 unsupported, 0 failed" hunt --kernel own.so --seconds 0.2 --seed 1
expect 0 "" export cases --filter $one
expect 0 "1 pass" audit cases/$one/model.onnx --kernel faulty.so
FAULT=unmasked-store expect 1 "wrote past the end of Y" audit cases/$one/model.onnx --kernel faulty.so
finish
