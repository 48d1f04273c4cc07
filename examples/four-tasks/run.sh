#!/bin/sh
# Four tasks, three hosts, one main branch. Usage: run.sh NEW_FOLDER
# It starts real workers, which you pay for. apiary must be installed in all three hosts.
set -eu
git init -q -b main "$1"
cd "$1"
echo 'COLOURS = ["red"]' >colours.py
echo __pycache__/ >.gitignore
cat >test_all.py <<'END'
import glob, runpy

for file in set(glob.glob("*.py")) - {"test_all.py"}:
    runpy.run_path(file)
END
git add .
git commit -qm Start

add() { apiary task add "$@" | grep -o 't-[0-9a-f]*' | head -1; }
greet=$(add "Write greet.py, whose greet(name) returns 'Hello, NAME'")
hello=$(add "Write hello.py, which prints greet('world')" --depends-on "$greet")
green=$(add "Add green to the list in colours.py, on its one line")
blue=$(add "Add blue to the list in colours.py, on its one line")

land() { apiary land "$1" --test 'python3 test_all.py' --yes; }
apiary start "$greet" --host claude --headless
apiary start "$green" --host opencode --headless
apiary start "$blue" --host claude --headless
land "$greet"
apiary start "$hello" --host codex --headless # ready only now that greet.py is on main
land "$hello"
land "$green"
land "$blue" || land "$blue" # it conflicts, and goes back to its worker first
git log --oneline
