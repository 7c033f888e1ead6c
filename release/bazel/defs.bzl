"""A conformance test for another Bazel module or workspace. It needs no toolchain and no other rules."""

_SCRIPT = """#!/bin/sh
exec {command} \\
    ${{XML_OUTPUT_FILE:+--junit "$XML_OUTPUT_FILE"}} \\
    ${{TEST_UNDECLARED_OUTPUTS_DIR:+--html "$TEST_UNDECLARED_OUTPUTS_DIR/report.html"}} \\
    ${{TESTBRIDGE_TEST_ONLY:+--filter "$TESTBRIDGE_TEST_ONLY"}} "$@"
"""

def _shell(words):
    return " ".join(["'{}'".format(word.replace("'", "'\\''")) for word in words])

def _path(file):
    return "./" + file.short_path

def _conformance_test(ctx):
    if bool(ctx.attr.adapter) == bool(ctx.attr.kernel):
        fail("found {} of adapter and kernel, expected one".format("both" if ctx.attr.kernel else "neither"))
    words = [_path(ctx.file._nbits), "check", "--profile", ctx.attr.profile]
    if ctx.attr.kernel:
        subject, file = ctx.attr.kernel, ctx.file.kernel
        words += ["--kernel", _path(file)]
    else:
        subject, file = ctx.attr.adapter, ctx.executable.adapter
        words += ["--adapter", _shell([_path(file)] + ctx.attr.adapter_args)]
    if ctx.attr.suite:
        words += ["--suite", ctx.attr.suite]
    for condition in ctx.attr.only:
        words += ["--only", condition]
    if ctx.file.known_failures:
        words += ["--known-failures", _path(ctx.file.known_failures)]

    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, _SCRIPT.format(command = _shell(words)), is_executable = True)
    files = [file, ctx.file._nbits] + ctx.files._runtime + ctx.files.known_failures
    runfiles = ctx.runfiles(files).merge(subject[DefaultInfo].default_runfiles)
    return DefaultInfo(executable = script, runfiles = runfiles)

_nbits_conformance_test = rule(
    implementation = _conformance_test,
    test = True,
    attrs = {
        "adapter": attr.label(allow_files = True, executable = True, cfg = "target"),
        "adapter_args": attr.string_list(),
        "kernel": attr.label(allow_single_file = True),
        "known_failures": attr.label(allow_single_file = True),
        "only": attr.string_list(),
        "profile": attr.string(default = "strict", values = ["strict", "relaxed"]),
        "suite": attr.string(),
        "_nbits": attr.label(default = Label("//:bin/nbits"), allow_single_file = True),
        "_runtime": attr.label(default = Label("//:runtime")),
    },
)

def nbits_conformance_test(name, adapter = None, known_failures = None, suite = "", only = [], **kwargs):
    """Judges a runtime or a kernel, with a JUnit test for each case and report.html among the outputs.

    Args:
      name: The test's name.
      adapter: An executable target that speaks the adapter protocol.
      known_failures: A list of the failures to expect.
      suite: What `--suite` takes. By default the command chooses.
      only: The conditions of `--only`, which name the subset that is supported.
      **kwargs: `kernel`, a shared library to judge in place of an adapter; `adapter_args`;
        `profile`; and what every test takes, such as `shard_count`.
    """
    golden = suite in ("golden", "golden-extended") or not (suite or only)
    kwargs.setdefault("size", "medium" if golden else "enormous")
    _nbits_conformance_test(
        name = name,
        adapter = adapter,
        known_failures = known_failures,
        only = only,
        suite = suite,
        **kwargs
    )
