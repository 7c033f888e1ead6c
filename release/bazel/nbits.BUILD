package(default_visibility = ["//visibility:public"])

exports_files(["bin/nbits"])

# What the command needs beside it.
filegroup(
    name = "runtime",
    srcs = glob([
        "lib/nbits/*",
        "share/nbits/conformance/**",
        "share/nbits/testdata/**",
    ]),
)

# These are plain files, so that this package needs no rules for C.
filegroup(
    name = "headers",
    srcs = glob(["include/*.h"]),
)
