"""The `circlet` command of the wheel, which hands over to the executable inside it."""

import importlib
import os
import signal
import sys

from . import executable

_PACKAGES = {"verify": "verification", "quantize": "quantization"}


def main() -> int:
    if package := _PACKAGES.get("".join(sys.argv[1:2])):
        # This environment need not be on PATH, where the executable would look for the command.
        return int(importlib.import_module(f".{package}.command", __package__).main(sys.argv[2:]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec keeps that.
    os.execvp(executable.path(), ["circlet", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
