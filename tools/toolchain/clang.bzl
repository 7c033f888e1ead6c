"""The C++ toolchain: one clang and one set of flags, for this machine or for another."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

def clang_toolchain(name, cpu, clang, include_directories, flags = [], link_flags = []):
    """Declares a toolchain, in a package that has the file system.modulemap.

    Args:
      name: Of the toolchain.
      cpu: The processor that it compiles for, as @platforms names it.
      clang: The environment that has the compiler.
      include_directories: The directories that hold the system's headers.
      flags: More flags for compiling and for linking.
      link_flags: More flags for linking alone.
    """
    cc_toolchain_config(
        name = "config",
        abi_libc_version = "local",
        abi_version = "local",
        compile_flags = flags + [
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
        cpu = cpu,
        cxx_builtin_include_directories = include_directories,
        cxx_flags = ["-std=c++23"],
        dbg_compile_flags = ["-g"],
        host_system_name = "local",
        link_flags = flags + [
            "--driver-mode=g++",
            "-fuse-ld=lld",
            "-Wl,--as-needed",
            "-pthread",
        ] + link_flags,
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
            tool: clang + "/bin/" + program
            for tool, program in {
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

    native.filegroup(name = "nothing")

    native.cc_toolchain(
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

    native.toolchain(
        name = name,
        target_compatible_with = ["@platforms//cpu:" + cpu],
        toolchain = ":cc",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )
