"""Where the package's own files are."""

from pathlib import Path

# The wheel holds a whole installation here, with bin, include, lib and share.
PREFIX = Path(__file__).resolve().parent / "prefix"

COMMAND = PREFIX / "bin/nbits"
LIBRARY = PREFIX / "lib/libnbits.so.0"
PLUGIN = PREFIX / "lib/libnbits_onnxruntime.so"
