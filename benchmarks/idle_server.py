"""An MCP server that answers at once with nothing, to show what the host itself adds."""

import json
import sys

HELLO = {"capabilities": {"tools": {}}, "serverInfo": {"name": "idle", "version": "1"}}

for line in sys.stdin:
    asked = json.loads(line)
    results = {
        "initialize": HELLO | {"protocolVersion": "2025-11-25"},
        "tools/list": {"tools": []},
        "tools/call": {"content": []},
    }
    if "id" in asked:
        result = results.get(asked["method"])
        said = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | said), flush=True)
