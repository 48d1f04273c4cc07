"""The program `apiary-hook-handler`: the daemon, or the handler for one event."""

import gc
import sys

from apiary_hooks import utf8


def main() -> None:
    utf8.ensure()
    if sys.argv[1:2] == ["--daemon"]:
        from apiary_hooks.hook import daemon  # which needs Unix

        daemon.serve(*sys.argv[2:])
    else:
        gc.disable()  # before the imports; this process is gone before its garbage matters
        from apiary_hooks.hook import direct

        direct.run()


if __name__ == "__main__":
    main()
