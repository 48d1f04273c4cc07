"""What a desktop app starts: `apiary mcp`, in the folder that the person chose."""

import os
import sys

from apiary_hooks.__main__ import main

folder = os.path.expanduser(os.environ.get("APIARY_BUNDLE_FOLDER", ""))
if not os.path.isdir(folder):
    sys.exit(f"The project {folder!r} is no folder. Choose one in this extension's settings.")
os.chdir(folder)
sys.argv[1:] = ["mcp", "--tools", "memory,board,dashboard"]
main()
