load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

package(default_visibility = ["//visibility:public"])

PREFIX = "%PREFIX%"

exports_files([
    "clang-tidy",
    "protoc",
])

cc_toolchain_config(
    name = "config",
    abi_libc_version = "local",
    abi_version = "local",
    compile_flags = [
        "-Wall",
        "-Wextra",
        "-Wshadow",
        "-Werror",
        # Plain structs are built from the members that matter.
        "-Wno-missing-braces",
        "-Wno-missing-field-initializers",
        # Generated cases must be the same bytes everywhere. Kernels ask for FMA by name.
        "-ffp-contract=off",
    ],
    compiler = "clang",
    cpu = "k8",
    cxx_builtin_include_directories = [PREFIX],
    cxx_flags = ["-std=c++23"],
    dbg_compile_flags = ["-g"],
    host_system_name = "local",
    link_flags = [
        "--driver-mode=g++",
        "-fuse-ld=lld",
        "-Wl,--as-needed",
        "-pthread",
        "-Wl,-rpath," + PREFIX + "/lib",
    ],
    # NDEBUG must match the prebuilt protobuf and Abseil, whose layouts depend on it.
    opt_compile_flags = [
        "-O2",
        "-DNDEBUG",
        "-ffunction-sections",
        "-fdata-sections",
    ],
    opt_link_flags = ["-Wl,--gc-sections"],
    supports_start_end_lib = True,
    target_libc = "local",
    target_system_name = "local",
    tool_paths = {
        name: PREFIX + "/bin/" + program
        for name, program in {
            "ar": "ar",
            "cpp": "clang-cpp",
            "gcc": "clang",
            "ld": "ld.lld",
            "llvm-cov": "llvm-cov",
            "nm": "nm",
            "objcopy": "objcopy",
            "objdump": "objdump",
            "strip": "strip",
        }.items()
    },
    toolchain_identifier = "clang",
)

filegroup(name = "nothing")

cc_toolchain(
    name = "cc",
    all_files = ":nothing",
    compiler_files = "system.modulemap",
    dwp_files = ":nothing",
    linker_files = ":nothing",
    module_map = "system.modulemap",
    objcopy_files = ":nothing",
    strip_files = ":nothing",
    toolchain_config = ":config",
)

toolchain(
    name = "clang",
    toolchain = ":cc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

# The compiler finds the environment's headers by itself, so a library is its flags.

cc_library(
    name = "abseil",
    linkopts = ["-labsl_strings"],
)

cc_library(
    name = "benchmark",
    linkopts = ["-lbenchmark"],
)

cc_library(name = "cli11")

cc_library(
    name = "gtest",
    linkopts = [
        "-lgmock",
        "-lgtest",
        "-lgtest_main",
    ],
)

cc_library(
    name = "highway",
    linkopts = ["-lhwy"],
)

cc_library(name = "json")

cc_library(
    name = "onnx",
    defines = [
        "ONNX_ML=1",
        "ONNX_NAMESPACE=onnx",
    ],
    linkopts = [
        "-lonnx",
        "-lonnx_proto",
    ],
    deps = [":protobuf"],
)

cc_library(
    name = "onnxruntime_headers",
    hdrs = glob(["onnxruntime/*.h"]),
    defines = ["ORT_API_MANUAL_INIT"],
    includes = ["onnxruntime"],
)

cc_library(
    name = "protobuf",
    linkopts = [
        "-lprotobuf",
        "-labsl_hash",
        "-labsl_log_internal_check_op",
        "-labsl_log_internal_message",
        "-labsl_raw_hash_set",
    ],
)

cc_library(
    name = "rapidcheck",
    linkopts = ["-lrapidcheck"],
)
