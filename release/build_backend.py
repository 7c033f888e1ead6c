"""The build backend that lets pip install a checkout. Bazel makes the wheel, as `//:archive`."""

import shutil
import subprocess
import tempfile
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        # The checkout may be pip's own clone, so no server, link or output outlives the build. What
        # was compiled stays in the disk cache that all checkouts share.
        bazel = ["tools/bazel", "--batch", f"--output_base={scratch}/bazel"]
        run = ["run", "--experimental_convenience_symlinks=ignore", "//:archive"]
        subprocess.run([*bazel, *run, "--", f"{scratch}/dist"], check=True)
        (wheel,) = Path(scratch, "dist").glob("*.whl")
        shutil.copy(wheel, wheel_directory)
    return wheel.name


class UnsupportedOperation(Exception):
    """By this name a front end learns that it should build the wheel directly."""


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("nbits has no source distribution: its source is the git repository")
