"""What an open page costs the server in a large repository, with the time of git's processes.

It asks for what assets/dashboard/static/app.js does: the stream, a pulse, and the page again.
"""

import json
import os
import subprocess
import sys
import time

import httpx
import psutil
from hooked import Scratch

from apiary_hooks.db.store import Store
from apiary_hooks.hub import tokens

FILES, PULSE, REDRAW, SECONDS, MAX_SHARE = 20_000, 3, 60, 60, 0.01


def share_of_a_core(server: psutil.Process, http: httpx.Client, page: str) -> float:
    http.get(page).raise_for_status()
    with http.stream("GET", "/api/stream"):
        before = sum(server.cpu_times()[:4])
        for second in range(0, SECONDS, PULSE):
            for address in ("/pulse", page) if second % REDRAW == 0 else ("/pulse",):
                http.get(address).raise_for_status()
            time.sleep(PULSE)
        return (sum(server.cpu_times()[:4]) - before) / SECONDS


def main() -> int:
    with Scratch(FILES) as scratch:
        os.environ["APIARY_HOME"] = f"{scratch.env['HOME']}/.apiary"
        with Store() as store, store.write() as tx:
            headers = {"Authorization": f"Bearer {tokens.create(tx, 'bench', 'person')[1]}"}
        command = [scratch.apiary, "serve", "--port", "0", "--json"]
        server = scratch.enter_context(
            psutil.Popen(command, stdout=subprocess.PIPE, env=scratch.env)
        )
        scratch.callback(server.terminate)
        url = json.loads(server.stdout.readline())["url"]
        http = scratch.enter_context(httpx.Client(base_url=url, headers=headers, timeout=60))
        project = http.get("/api/projects").json()["items"][0]["id"]
        pages = {"Overview": "/", "Files": f"/p/{project}/files"}
        shares = {name: share_of_a_core(server, http, page) for name, page in pages.items()}
    for name, share in shares.items():
        print(f"{name}, open and idle: {share:.2%} of a core (under {MAX_SHARE:.0%})")
    return 0 if max(shares.values()) < MAX_SHARE else 1


if __name__ == "__main__":
    sys.exit(main())
