load("@nbits//tools/toolchain:clang.bzl", "clang_toolchain")

package(default_visibility = ["//visibility:public"])

PREFIX = "%PREFIX%"

exports_files([
    "clang-tidy",
    "protoc",
])

platform(
    name = "host",
    constraint_values = [
        "@platforms//cpu:%CPU%",
        "@platforms//os:linux",
    ],
)

clang_toolchain(
    name = "clang",
    clang = PREFIX,
    cpu = "%CPU%",
    include_directories = [PREFIX],
    link_flags = ["-Wl,-rpath," + PREFIX + "/lib"],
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

# On Arm we use a single target of Highway's, which needs nothing but its headers.
cc_library(
    name = "highway",
    defines = select({
        "@platforms//cpu:aarch64": [
            "HWY_COMPILE_ONLY_STATIC",
            "HWY_HEADER_ONLY",
        ],
        "//conditions:default": [],
    }),
    linkopts = select({
        "@platforms//cpu:aarch64": [],
        "//conditions:default": ["-lhwy"],
    }),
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
