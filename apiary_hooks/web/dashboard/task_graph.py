"""Lays out the tasks that depend on each other, each to the right of those that it needs."""

from collections import Counter
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from apiary_hooks.team.tasks import CLOSED
from apiary_hooks.verbs.task_model import TaskView

_WIDTH, _HEIGHT, _GAP_ACROSS, _GAP_DOWN, _MARGIN = 230, 54, 60, 14, 4


@dataclass
class Graph:
    nodes: list[tuple[TaskView, int, int]] = field(default_factory=list)
    edges: list[str] = field(default_factory=list)  # as SVG paths
    width: int = 0
    height: int = 0
    box: tuple[int, int] = (_WIDTH, _HEIGHT)


def of(tasks: list[TaskView]) -> Graph:
    """Of the open tasks, and the finished ones that they need."""
    by_id = {task["id"]: task for task in tasks}
    needs = {
        x["id"]: x["depends_on"] for x in tasks if x["depends_on"] and x["status"] not in CLOSED
    }
    graph, columns, filled = Graph(), dict[str, int](), Counter[int]()
    places: dict[str, tuple[int, int]] = {}
    for task_id in TopologicalSorter(needs).static_order():
        needed = needs.get(task_id, [])
        column = columns[task_id] = max((columns[x] + 1 for x in needed), default=0)
        x = _MARGIN + column * (_WIDTH + _GAP_ACROSS)
        y = _MARGIN + filled[column] * (_HEIGHT + _GAP_DOWN)
        filled[column] += 1
        places[task_id] = x, y
        graph.nodes.append((by_id[task_id], x, y))
        graph.edges += (_edge(places[each], (x, y)) for each in needed)
        graph.width = max(graph.width, x + _WIDTH + _MARGIN)
        graph.height = max(graph.height, y + _HEIGHT + _MARGIN)
    return graph


def _edge(start: tuple[int, int], end: tuple[int, int]) -> str:
    """A curve from one box's right side to the other's left, with an arrowhead."""
    (x1, y1), (x2, y2) = (
        (start[0] + _WIDTH, start[1] + _HEIGHT // 2),
        (end[0], end[1] + _HEIGHT // 2),
    )
    bend = _GAP_ACROSS // 2
    return f"M{x1} {y1}C{x1 + bend} {y1} {x2 - bend} {y2} {x2} {y2}m-6 -4l6 4l-6 4"
