# Sourced by install.sh and archive.sh, under `bazel run`. Lays out a relocatable installation in a
# temporary directory, $stage, and leaves the working directory at the caller's.

source release/files.sh
toolchain="$("$source/tools/prefix" cxx)"
patchelf="$("$source/tools/prefix" release)/bin/patchelf"
share="$stage/share/nbits"

# put_program FILE DESTINATION PATH_TO_LIBRARIES
put_program() {
  install -D -m 755 "$1" "$2"
  "$patchelf" --set-rpath "\$ORIGIN/$3" "$2"
}

put_program nbits "$stage/bin/nbits" ../lib/nbits
put_program bindings/libnbits.so.0 "$stage/lib/libnbits.so.0" nbits
put_program bindings/onnxruntime/libnbits_onnxruntime.so "$stage/lib/libnbits_onnxruntime.so" nbits
install -D -m 755 bindings/kernel_host/kernel_host "$stage/lib/nbits/kernel_host"
# The host loads users' libraries, which must find the system's C++ runtime and not ours.
"$patchelf" --remove-rpath "$stage/lib/nbits/kernel_host"
stage_c_interface

# These keep their paths in the source tree, by which the command and the manual find them.
mkdir -p "$share"
cp -rL --parents --no-preserve=mode testdata/golden{,-extended} conformance/adapters bindings/kernel_host/*.[ch] "$share"
(cd "$source" && cp -r --parents README.md CHANGELOG.md docs testdata/faults testdata/known "$share")
rm -rf "$share"/docs/{,examples/}__pycache__ "$share"/docs/{examples/BUILD.bazel,manual_test.py}

# The toolchain's shared libraries go along, each with its package's licence.
ldd nbits | awk '$2 == "=>" { print $1 }' | while read -r name; do
  [[ -e "$toolchain/lib/$name" ]] || continue
  put "$toolchain/lib/$name" "$stage/lib/nbits/$name"
  # Nine tenths of this one are for debuggers.
  [[ "$name" != libstdc++* ]] || "$toolchain/bin/strip" --strip-debug "$stage/lib/nbits/$name"
  grep -l -F "\"lib/$name\"" "$toolchain"/conda-meta/*.json || true
done | sort -u | while read -r record; do
  field() { sed -n "s/^ *\"$1\": \"\(.*\)\",\?\$/\1/p" "$record" | head -1; }
  echo "$(field name) $(field version): $(field license)" >>"$share/THIRD_PARTY.txt"
  texts="$(field extracted_package_dir)/info/licenses"
  if [[ -d "$texts" ]]; then
    mkdir -p "$share/licenses"
    cp -r "$texts" "$share/licenses/$(field name)"
  fi
done

# The C++ runtime gets names of our own, so that the loader never takes the system's older one for it.
private="$stage/lib/nbits"
# rename LIBRARY USER... where LIBRARY is a name such as libhwy.so.1
rename() {
  local name="${1/.so/-nbits.so}"
  "$patchelf" --set-soname "$name" "$private/$name"
  "$patchelf" --replace-needed "$1" "$name" "${@:2}"
}
mv "$private/libstdc++.so.6" "$private/libstdc++-nbits.so.6"
rename libstdc++.so.6 "$stage/bin/nbits" "$private"/*.so*

# Our two libraries are loaded into other programs, which should not get a second libstdc++. Of the
# shared libraries they need only Highway, so they have a copy of it that any libstdc++ will do for.
put "$toolchain/lib/libhwy.so.1" "$private/libhwy-nbits.so.1"
rename libhwy.so.1 "$stage"/lib/libnbits{.so.0,_onnxruntime.so}

mv "$private/libgcc_s.so.1" "$private/libgcc_s-nbits.so.1"
rename libgcc_s.so.1 "$stage/bin/nbits" "$private"/*.so*

cd "$BUILD_WORKING_DIRECTORY"
