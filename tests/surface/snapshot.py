"""Compares lines with a kept file. To accept an addition: pytest tests/surface --renew"""

from pathlib import Path

FOLDER = Path(__file__).with_name("snapshots")


def compare(request, name, lines):
    """Renewing only adds. A line that goes is a broken promise, and is deleted by hand."""
    file, found = FOLDER / f"{name}.txt", set(lines)
    kept = set(file.read_text("utf-8").splitlines()) if file.exists() else set()
    if request.config.getoption("renew"):
        kept |= found
        file.write_text("".join(f"{line}\n" for line in sorted(kept)), "utf-8")
    assert not kept - found, "Gone:\n" + "\n".join(sorted(kept - found))
    assert not found - kept, "New (accept with --renew):\n" + "\n".join(sorted(found - kept))


def fields(value, path=""):
    """The path and JSON type of everything in a value."""
    if isinstance(value, dict):
        yield f"{path or '.'} object"
        for key, inner in value.items():
            yield from fields(inner, f"{path}.{key}")
    elif isinstance(value, list):
        yield f"{path or '.'} array"
        for inner in value:
            yield from fields(inner, f"{path}[]")
    else:
        kinds = {str: "string", bool: "boolean", type(None): "null"}
        yield f"{path} {kinds.get(type(value), 'number')}"
