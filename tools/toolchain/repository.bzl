"""Presents the environments of tools/env as repositories with a toolchain."""

def _clang_prefix(ctx):
    prefix = ctx.getenv("NBITS_TOOLCHAIN")
    if not prefix:
        fail("Run Bazel as tools/bazel, which installs the compiler and the libraries.")
    return prefix

# The check on includes wants every header to belong to a module. Any file may use the toolchain's.
def _write_module_map(ctx, prefixes):
    headers = ctx.execute(["find"] + prefixes + ["-path", "*/include/*", "-xtype", "f"]).stdout.splitlines()
    entries = ['  textual header "{}"\n'.format(header) for header in sorted(headers)]
    ctx.file("system.modulemap", 'module "crosstool" [system] {\n' + "".join(entries) + "}\n")

def _toolchain_repository(ctx):
    prefix = _clang_prefix(ctx)
    for tool in ["clang-tidy", "protoc"]:
        ctx.symlink("{}/bin/{}".format(prefix, tool), tool)
    ctx.symlink(ctx.getenv("NBITS_ONNXRUNTIME") + "/include/onnxruntime/core/session", "onnxruntime")
    _write_module_map(ctx, [prefix])
    cpu = "aarch64" if ctx.os.arch == "aarch64" else "x86_64"
    ctx.template("BUILD.bazel", Label(":toolchain.BUILD"), {"%CPU%": cpu, "%PREFIX%": prefix})

toolchain_repository = repository_rule(implementation = _toolchain_repository, local = True)

# Only a build that asks for this toolchain installs its libraries.
def _cross_repository(ctx):
    prefix = _clang_prefix(ctx)
    ctx.watch(ctx.workspace_root.get_child("tools/env/cxx-aarch64.yml"))
    installed = ctx.execute(
        [ctx.workspace_root.get_child("tools/prefix"), "cxx-aarch64"],
        environment = {"CONDA_OVERRIDE_GLIBC": "2.28", "CONDA_SUBDIR": "linux-aarch64"},
    )
    if installed.return_code != 0:
        fail(installed.stderr)
    libraries = installed.stdout.strip()
    _write_module_map(ctx, [prefix, libraries])
    ctx.template("BUILD.bazel", Label(":cross.BUILD"), {"%LIBRARIES%": libraries, "%PREFIX%": prefix})

cross_repository = repository_rule(implementation = _cross_repository, local = True)
