"""Runs one target under atheris: python -m tests.fuzz.run TARGET [SECONDS]

A finding is left as crash-* or timeout-* in the working folder. Add it to test_findings.py.
"""

import os
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["apiary_hooks", "tomllib", "tomlkit"]):
    from tests.fuzz import targets

TESTS = Path(__file__).parents[1]
_PATCH = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n x\n*** Delete File: c\n"
_CONFIGS = [
    '// mine\n{"hooks": {"PreToolUse": [{"hooks": [{"command": "x"}]},], /* c */ "Stop": []}}',
    '\ufeff{\r\n\t"a": [1, null, {"b": "\\u00e9"}],\r\n\t"hooks": {}\r\n}\r\n',
    'a = 1 # b\n[mcp_servers.other]\ncommand = "x"\n\n[[c]]\nd = """\n[e]\n"""\n',
    'mcp_servers = {apiary = {command = "old"}}\n',
    '[mcp_servers.apiary]\r\nargs = [\r\n"mcp"]\r\n[mcp_servers.apiary.env]\r\nA.b = 1.5',
]


def seeds(target):
    if target == "payloads":
        for file in TESTS.glob("payloads/*/*.json"):
            host, event = file.parent.name.partition("-")[0], file.stem.partition("-")[0]
            yield f"{host} {event}\n" + file.read_text("utf-8").replace("/home/dev/project", ".")
    elif target == "shell":
        sources = (TESTS / "guard").glob("*.*")
        yield from (
            x.strip(' (",') for file in sources for x in file.read_text("utf-8").split("\n")
        )
    else:
        yield from _CONFIGS if target == "config" else [_PATCH, "*** Add File: d\n+x"]


def main(target, seconds="600"):
    findings = f"-artifact_prefix={os.getcwd()}/"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = os.environ["APIARY_HOME"] = folder
        os.chdir(folder)
        Path("seeds").mkdir()
        for number, seed in enumerate(seeds(target)):
            Path("seeds", str(number)).write_bytes(seed.encode())
        limits = [f"-max_total_time={seconds}", "-timeout=20", "-max_len=2000", "-seed=1"]
        atheris.Setup([sys.argv[0], "seeds", findings, *limits], getattr(targets, target))
        atheris.Fuzz()


main(*sys.argv[1:])
