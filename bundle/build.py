"""Packs the source as an MCP bundle, which a desktop app installs with uv: build.py FILE"""

import json
import runpy
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

ROOT = Path(__file__).parents[1]
FILES = ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE")
FOLDERS = ("apiary_hooks", "assets", "clients", "dialects", "store")


def build(target: Path) -> None:
    manifest = json.loads((ROOT / "bundle/manifest.json").read_bytes())
    manifest["version"] = runpy.run_path(str(ROOT / "apiary_hooks/__init__.py"))["__version__"]
    inside = (file for folder in FOLDERS for file in sorted((ROOT / folder).rglob("*")))
    target.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(target, "w", ZIP_DEFLATED) as bundle:
        bundle.writestr("manifest.json", json.dumps(manifest, indent=2))
        bundle.write(ROOT / "bundle/server.py", "server.py")
        for file in (*(ROOT / name for name in FILES), *inside):
            if file.is_file() and "__pycache__" not in file.parts:
                bundle.write(file, file.relative_to(ROOT))
    print(f"Wrote {target}. Open it with a desktop app that takes MCP bundles.")


if __name__ == "__main__":
    build(Path(sys.argv[1]))
