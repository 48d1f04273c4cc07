"""What `apiary doctor` reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    state: Literal["ok", "warn", "fail"]
    subject: str
    message: str
    remedy: str = ""  # empty when all is well, or when the message already gives it
