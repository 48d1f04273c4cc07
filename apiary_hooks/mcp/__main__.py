"""The SDK's server on standard input and output, as the child of `front`: PREFIX [SET... | -]"""

import gc
import sys


def main() -> None:
    gc.disable()  # a call is waiting, and the imports leave no garbage
    from apiary_hooks.mcp import server, tools

    gc.freeze()
    gc.enable()
    prefix, *sets = sys.argv[1:]
    server.run_on_stdio({} if sets == ["-"] else tools.offered(sets), prefix)


if __name__ == "__main__":
    main()
