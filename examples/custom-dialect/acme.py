"""Plays the made-up host: two of its sessions try to save one file. Needs apiary-hook on PATH."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as scratch:
    home, project = Path(scratch, "home"), Path(scratch, "project")
    project.mkdir()
    (home / "dialects").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("acme.yaml"), home / "dialects")
    env = os.environ | {"APIARY_HOME": str(home)}
    save = {"name": "save", "args": {"file": "notes.md"}}

    for run, event in [("one", "opened"), ("one", "calling"), ("two", "calling")]:
        payload = {"type": event, "run": {"id": run, "folder": str(project)}, "call": save}
        answer = subprocess.check_output(
            ["apiary-hook", "acme"], input=json.dumps(payload), env=env, text=True
        )
        print(f"{run} {event}: {answer.strip() or '(no answer)'}")
