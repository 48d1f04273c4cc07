"""Words what pydantic found wrong with a caller's arguments."""

from pydantic import ValidationError


def explain_faults(error: ValidationError) -> str:
    places = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:5])
    return "; ".join(f"{place:.60}: {message}" if place else message for place, message in places)
