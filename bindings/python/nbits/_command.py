"""Runs `nbits check` on Python functions, which stay in this process."""

import contextlib
import os
import pty
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence

from ._host import Host, Kernel
from ._library import Error
from ._paths import COMMAND

# A call in this process cannot be ended from outside, and may be standing at a breakpoint.
_NO_TIMEOUT = "1e8"

# Bazel sets these for the program that it starts, and the command would take them for its own.
_BAZEL_VARIABLES = ("BUILD_WORKING_DIRECTORY", "BUILD_WORKSPACE_DIRECTORY", "TEST_TOTAL_SHARDS")


@contextlib.contextmanager
def _error_stream(collected: bytearray) -> Iterator[int]:
    """Gives a descriptor whose text is collected. On a terminal it is shown too, for progress."""
    shown = sys.stderr is not None and sys.stderr.isatty()
    reader, writer = pty.openpty() if shown else os.pipe()

    def collect() -> None:
        with contextlib.suppress(OSError):  # A terminal ends with an error.
            while text := os.read(reader, 4096):
                collected.extend(text)
                if shown:
                    print(text.decode(errors="replace"), end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=collect)
    thread.start()
    try:
        yield writer
    finally:
        os.close(writer)
        thread.join()
        os.close(reader)


def name_of(kernel: Kernel) -> str:
    name = getattr(kernel, "__name__", "")
    return name if name.isidentifier() else "kernel"


def run_check(kernels: Mapping[str, Kernel], arguments: Sequence[str]) -> tuple[bool, str]:
    """Returns whether the run went as expected, and what the command printed."""
    name = "+".join(map(name_of, kernels.values()))
    environment = {key: value for key, value in os.environ.items() if key not in _BAZEL_VARIABLES}
    errors = bytearray()
    ours, theirs = socket.socketpair()
    with ours, theirs, tempfile.TemporaryFile() as output:
        options = [f"--kernel={name}", f"--kernel-socket={theirs.fileno()}"]
        options += ["--jobs=1", f"--timeout={_NO_TIMEOUT}", *arguments]
        with (
            _error_stream(errors) as error_stream,
            subprocess.Popen(
                ["nbits", "check", *options],
                executable=COMMAND,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=error_stream,
                pass_fds=[theirs.fileno()],
            ) as command,
        ):
            theirs.close()
            try:
                with contextlib.suppress(ConnectionError), ours.makefile("rwb") as stream:
                    Host(stream, kernels).serve()
            except BaseException:
                command.terminate()
                command.wait()
                raise
        if command.returncode not in (0, 1):
            message = errors.decode(errors="replace").rpartition("nbits: ")[2].strip()
            message = message.partition("\nRun with --help")[0]
            raise Error(message or f"the nbits command ended with status {command.returncode}")
        output.seek(0)
        return command.returncode == 0, output.read().decode(errors="replace")
