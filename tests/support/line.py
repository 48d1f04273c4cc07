"""A network that can lose answers."""

import socket
import socketserver
import threading
from contextlib import suppress


class Line(socketserver.ThreadingTCPServer):
    """Stands before a hub, counts requests, and loses as many answers as it is told to."""

    daemon_threads = True
    in_place_of_lost = b""

    def __init__(self, hub):
        super().__init__(("127.0.0.1", 0), None)
        self.url, self._port = f"http://127.0.0.1:{self.server_address[1]}", hub.port
        self.requests = self.to_lose = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()
        hub.world.callback(self.server_close)
        hub.world.callback(self.shutdown)

    def finish_request(self, client, _):
        self.requests += 1
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as hub:
            threading.Thread(target=self._pass_on, args=(client, hub), daemon=True).start()
            if self.to_lose:
                self.to_lose -= 1
                hub.recv(1)
                client.sendall(self.in_place_of_lost)
            else:
                self._pass_on(hub, client)

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
