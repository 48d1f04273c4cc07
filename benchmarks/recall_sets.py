"""The made-up memories and prompts in recall/, all model-written and model-labelled.

A prompt's label is `-` if it is unrelated, or else the ids of its memories, after a `~` if seeing
the link takes an inference. A set's name, less any number, names its project.
"""

import re
from pathlib import Path

SHOP = ("tuning-1", "tuning-2", "tuning-3")
TUNING = (*SHOP, "chat", "compiler", "data", "devices", "game")
TUNING += ("lending", "payroll", "school", "travel", "video")
# These are about real public repositories, and have prompts of 3 to 12 words. No table is fitted to
# them. The first chose the thresholds for short prompts and for a model; the second chose nothing.
DEVELOPMENT = ("click", "excalidraw", "excalidraw-de", "excalidraw-zh", "gh", "gh-es", "gh-ja")
HELD_OUT = ("hass", "hass-fr", "hass-ru")


def project_of(name: str) -> str:
    return "shop" if name[-1].isdigit() else name


def memories(name: str) -> dict[str, str]:
    return dict(_rows(f"memories-{project_of(name)}"))


def prompts(name: str) -> list[tuple[str, set[str], str]]:
    """The kind of each, the ids of its memories, and its text."""
    kinds = {"-": "unrelated", "~": "oblique"}
    return [
        (kinds.get(label[0], "plain"), set(re.findall(r"\w+", label)), text)
        for label, text in _rows(f"prompts-{name}")
    ]


def _rows(name: str) -> list[list[str]]:
    file = Path(__file__).with_name("recall") / f"{name}.tsv"
    return [line.split("\t", 1) for line in file.read_text("utf-8").splitlines()]
