"""Builds `apiary-hook`: from C if there is a compiler, or else the same client in Python.

Where there are no Unix sockets it is the handler itself.
"""

import os
import py_compile
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

HANDLER = "apiary_hooks.hook.main:main"
HAS_CLIENT = os.name == "posix"


class Scripts(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        name = "apiary-hook-handler" if HAS_CLIENT else "apiary-hook"
        metadata["scripts"] = {"apiary": "apiary_hooks.__main__:main", name: HANDLER}


class Client(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.mkdtemp()
        build_data |= {"pure_python": False, "infer_tag": True}
        if HAS_CLIENT:
            sources, built = Path(self.root, "clients"), Path(self._folder, "apiary-hook")
            if not _compiles(sources / "client.c", built):
                shutil.copyfile(sources / "client.sh", built)
                bytecode = f"{built}.pyc"  # the wheel is for this version of Python only
                py_compile.compile(str(sources / "client.py"), bytecode, "client.py", doraise=True)
                build_data["shared_data"][bytecode] = "share/apiary/client.pyc"
            built.chmod(0o755)
            build_data["shared_scripts"][str(built)] = built.name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._folder)


def _compiles(source: Path, built: Path) -> bool:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    try:
        return not subprocess.run([*compiler, "-O2", "-o", built, source]).returncode
    except OSError:
        return False
