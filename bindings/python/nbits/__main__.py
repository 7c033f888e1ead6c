"""The nbits command, as pip installs it."""

import os
import shutil
import signal
import sys

from ._paths import COMMAND


def main() -> None:
    """Replaces this process by the command, for which `--python` then defaults to this Python."""
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # The commands that a summary suggests start with this name.
    name = sys.argv[0]
    if name == shutil.which("nbits"):
        name = "nbits"
    elif not os.access(name, os.X_OK):  # It was started as `python -m nbits`.
        name = str(COMMAND)
    environment = os.environ | {"NBITS_DEFAULT_PYTHON": sys.executable}
    os.execve(COMMAND, [name, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
