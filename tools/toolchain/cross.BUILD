load("@nbits//tools/toolchain:clang.bzl", "clang_toolchain")

CLANG = "%PREFIX%"

LIBRARIES = "%LIBRARIES%"

# Of the libraries in clang's own environment, only the headers are of use here.
clang_toolchain(
    name = "clang",
    clang = CLANG,
    cpu = "aarch64",
    flags = [
        "--no-default-config",
        "--target=aarch64-conda-linux-gnu",
        "--sysroot=" + LIBRARIES + "/aarch64-conda-linux-gnu/sysroot",
        "--gcc-toolchain=" + LIBRARIES,
        "-isystem" + CLANG + "/include",
    ],
    include_directories = [
        CLANG,
        LIBRARIES,
    ],
    # The sysroot has no C++ runtime, and a board's may be too old.
    link_flags = [
        "-static-libgcc",
        "-static-libstdc++",
    ],
)
