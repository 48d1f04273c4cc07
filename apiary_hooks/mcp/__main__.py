"""The SDK's server on standard input and output, as the child of `front`: PREFIX TOOL..."""

import gc
import sys


def main() -> None:
    gc.disable()  # a call is waiting, and the imports leave no garbage
    from apiary_hooks.mcp import server

    gc.freeze()
    gc.enable()
    server.run_on_stdio(sys.argv[2:], prefix=sys.argv[1])


if __name__ == "__main__":
    main()
