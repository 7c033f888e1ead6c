"""Presents the environment that tools/bazel installed as the repository @toolchain."""

def _toolchain_repository(ctx):
    prefix = ctx.getenv("NBITS_TOOLCHAIN")
    if not prefix:
        fail("Run Bazel as tools/bazel, which installs the compiler and the libraries.")
    for tool in ["clang-tidy", "protoc"]:
        ctx.symlink("{}/bin/{}".format(prefix, tool), tool)
    ctx.symlink(ctx.getenv("NBITS_ONNXRUNTIME") + "/include/onnxruntime/core/session", "onnxruntime")

    # The check on includes wants every header to belong to a module. Any file may use the toolchain's.
    headers = ctx.execute(["find", prefix, "-path", "*/include/*", "-xtype", "f"]).stdout.splitlines()
    entries = ['  textual header "{}"\n'.format(header) for header in sorted(headers)]
    ctx.file("system.modulemap", 'module "crosstool" [system] {\n' + "".join(entries) + "}\n")
    ctx.template("BUILD.bazel", Label(":toolchain.BUILD"), {"%PREFIX%": prefix})

toolchain_repository = repository_rule(implementation = _toolchain_repository, local = True)
