"""`apiary catchup`."""

from apiary_hooks.cli.from_verb import command
from apiary_hooks.text import listing, one_line
from apiary_hooks.verbs import catchup as api
from apiary_hooks.verbs.catchup import AgentSummary

_WAITS = {"permission": "your permission", "answer": "an answer", "file": "a file"}
_MAX_ROWS = 8


def _text(agents: list[AgentSummary]) -> str:
    return "\n\n".join(map(_agent_text, agents)) or "No agent has worked here in that time."


def _agent_text(agent: AgentSummary) -> str:
    waits = f", waits for {_WAITS[agent['waits_for']]}" if agent["waits_for"] else ""
    changed = [one_line(path, 100) for path in agent["changed"]]
    sections = {
        "Task": [f"{x['id']} {x['title']} ({x['status']})" for x in agent["tasks"]],
        "Changed": [listing(changed, 300)] if changed else [],
        "Committed": [f"{x['id'][:9]} {x['subject']}" for x in agent["commits"]],
        "Last said": [agent["last_said"]] if agent["last_said"] else [],
        "Went wrong": agent["problems"],
    }
    lines = [f"{agent['name']} ({agent['host']}, {agent['status']}{waits})"]
    for label, rows in sections.items():
        shown = [f"({len(rows) - _MAX_ROWS:,} earlier)"] * bool(rows[_MAX_ROWS:]) + rows[
            -_MAX_ROWS:
        ]
        lines += [f"  {'' if at else label:<12}{one_line(x, 600)}" for at, x in enumerate(shown)]
    return "\n".join(lines)


catchup = command("catchup", api.catchup, show=_text)
