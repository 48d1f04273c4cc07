"""The JSON API. Each endpoint parses, calls what the other interfaces call, and renders."""

from apiary_hooks.web.endpoint import Endpoint
from apiary_hooks.web.routes import board, files, memory, projects, vaults, work

_MODULES = (projects, files, work, board, memory, vaults)
ENDPOINTS = [x for module in _MODULES for x in vars(module).values() if isinstance(x, Endpoint)]
