# Bazel downloads nothing: tools/bazel installs the compiler and the libraries. The next line turns
# off Bazel's default repositories, and the rest declares the few that are needed.
# __SKIP_WORKSPACE_SUFFIX__

workspace(name = "nbits")

load("@bazel_tools//tools/osx:xcode_configure.bzl", "xcode_configure")
load("@bazel_tools//tools/sh:sh_configure.bzl", "sh_configure")
load("//tools/toolchain:repository.bzl", "cross_repository", "toolchain_repository")

local_repository(
    name = "platforms",
    path = __embedded_dir__ + "/platforms",
)

xcode_configure("@bazel_tools//tools/osx:xcode_locator.m")

sh_configure()

toolchain_repository(name = "toolchain")

cross_repository(name = "cross_toolchain")

register_toolchains("@toolchain//:clang")
