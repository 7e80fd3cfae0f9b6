"""The `culprit` command, and `python -m culprit`. Each becomes the native tool."""

import os
import signal
import sys

from culprit._installation import tool


def main() -> None:
    # Python ignores these two, and the tool and all that it runs would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(tool(), [tool(), *sys.argv[1:]])


if __name__ == "__main__":
    main()
