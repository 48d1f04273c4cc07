"""The client where there was no compiler: client.c, step for step. client.sh starts it.

Only C modules are imported, since each import costs every tool call.
"""

import _socket
import posix
import select
import sys
import time

# In seconds from the start of this process.
ACCEPTED_BY, ACCEPTED_BY_IF_STARTING, READ_BY, ANSWERED_BY = 0.5, 1.8, 2.3, 2.9
MAX_PAYLOAD, STARTING_SECONDS, FINISHED, SIGKILL = 16 * 1024 * 1024 + 1, 3, b"\4", 9

PROGRAM, *WORDS = sys.argv[1:]
BEGAN, HANDLER, ENVIRON = time.monotonic(), f"{PROGRAM}-handler", posix.environ
payload: bytes | None = None


def elapsed() -> float:
    return time.monotonic() - BEGAN


def encoded(text: str) -> bytes:
    return text.encode(sys.getfilesystemencoding(), "surrogateescape")


def readable(file: int, by: float) -> bool:
    return bool(select.select([file], [], [], max(by - elapsed(), 0))[0])


def write_all(file: int, data: bytes) -> None:
    while data:
        data = data[posix.write(file, data) :]


def run_handler(fault: str = "") -> None:
    """With a fault, the handler tells of that, and decides nothing."""
    if payload is not None:  # it has been read here, so a child feeds it in again
        reading, writing = posix.pipe()
        if not posix.fork():
            posix.closerange(1, reading + 1)
            try:
                write_all(writing, payload)
            finally:
                posix._exit(0)
        posix.dup2(reading, 0)
    waited = {b"APIARY_HOOK_WAITED": f"{elapsed() * 1000:.0f} {fault}".encode()}
    posix.execve(HANDLER, [HANDLER, *WORDS], ENVIRON | waited)


def read_payload() -> bool:
    global payload
    payload = b""
    while readable(0, READ_BY):
        if not (more := posix.read(0, 1 << 20)):
            return True
        payload += more[: MAX_PAYLOAD - len(payload)]
    return False


def connected(name: str) -> _socket.socket | None:
    link = _socket.socket(_socket.AF_UNIX)
    link.setblocking(False)  # or a frozen daemon's full queue would hold it
    return None if link.connect_ex(name) else link


def started(name: str, home: bytes, handler: str) -> _socket.socket | None:
    """The socket listens before the daemon runs, so a crowd of first hooks queues for one."""
    import fcntl

    with open(posix.open("starting", posix.O_CREAT | posix.O_RDWR, 0o600)) as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if elapsed() > ACCEPTED_BY:
                    return None
                time.sleep(0.002)
        if link := connected(name):
            return link
        if inode(name):
            posix.unlink(name)
        listener = _socket.socket(_socket.AF_UNIX)
        listener.bind(name)
        listener.listen(128)
        nowhere = [(posix.POSIX_SPAWN_OPEN, x, "/dev/null", posix.O_RDWR, 0) for x in (1, 2)]
        files = [(posix.POSIX_SPAWN_DUP2, listener.fileno(), 0), *nowhere]
        command = (handler, "--daemon", home, name)
        daemon = posix.posix_spawn(handler, command, ENVIRON, file_actions=files, setsid=True)
        posix.write(lock.fileno(), b"%10d" % daemon)
        listener.close()
        return connected(name)


def inode(path: str | bytes) -> int:
    return posix.stat(path).st_ino if posix.access(path, posix.F_OK) else 0


def is_stopped(pid: int) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stream:
            return stream.read().rpartition(b") ")[2][:1] in (b"T", b"t")
    except OSError:
        return False


def is_starting(socket_name: str) -> bool:
    with open("starting", "rb") as stream:
        daemon = int(stream.read() or 0)
    is_new = time.time() - posix.stat(socket_name).st_mtime < STARTING_SECONDS
    return is_new and not is_stopped(daemon)


def accepted(home: bytes, cwd: str) -> tuple[_socket.socket, int] | None:
    """A connection, and the process of the worker that has named itself on it."""
    program, folder = posix.stat(PROGRAM), home + b"/daemons"
    for missing in (path for path in (home, folder) if not inode(path)):
        posix.mkdir(missing, 0o700)
    posix.chdir(folder)  # since its path may be too long for a socket
    spaces = (inode(f"/proc/self/ns/{kind}") for kind in ("mnt", "pid"))
    name = "-".join(f"{x:x}" for x in (program.st_ino, int(program.st_mtime), *spaces)) + ".sock"
    handler = HANDLER if HANDLER[0] == "/" else f"{cwd}/{HANDLER}"
    is_off = inode("off") and ENVIRON.get(b"APIARY_DAEMON") != b"on"
    if is_off or not (link := connected(name) or started(name, home, handler)):
        return None
    is_ready = readable(link.fileno(), ACCEPTED_BY) or (
        is_starting(name) and readable(link.fileno(), ACCEPTED_BY_IF_STARTING)
    )
    return (link, int(greeting)) if is_ready and (greeting := link.recv(10)) else None


def hand_over(link: _socket.socket, worker: int, cwd: str, body: bytes) -> None:
    posix.umask(mask := posix.umask(0))
    head = f"{posix.getppid()} {mask} {len(WORDS)} {len(body)}"
    texts = map(encoded, (head, cwd, *WORDS))
    pairs = map(b"=".join, ENVIRON.items())
    unsent = b"\0".join([*texts, *pairs, body, b"%d" % (elapsed() * 1000)]) + FINISHED
    answer, watched = b"", select.poll()
    watched.register(link, select.POLLOUT)
    try:
        while not answer.endswith(FINISHED):
            if not (ready := dict(watched.poll(100))):
                if elapsed() > ANSWERED_BY or is_stopped(worker):
                    posix.kill(worker, SIGKILL)  # or it could apply the event too late
                    break
            elif 1 in ready:
                return  # the host has stopped listening, and so the worker finds out
            elif unsent:
                if not (unsent := unsent[link.send(unsent) :]):
                    link.shutdown(_socket.SHUT_WR)
                    watched.register(link, select.POLLIN)
                    watched.register(1, 0)
            elif more := link.recv(1 << 16):
                answer += more
            else:
                break
    except OSError:
        pass
    if not answer.endswith((FINISHED, b"\n")):
        run_handler("" if unsent else "daemon")
    write_all(1, answer.rstrip(FINISHED))  # a worker and its watchdog may each send one


def main() -> None:
    output = select.poll()
    output.register(1, 0)
    home = ENVIRON.get(b"APIARY_HOME")
    if not home and WORDS[-2:-1] == ["--home"]:
        home = encoded(WORDS[-1])
    home = home or ENVIRON.get(b"HOME", b"~") + b"/.apiary"
    flags = {word for word in WORDS if word[:1] == "-"} - {"--home", "--plugin"}
    is_off = ENVIRON.get(b"APIARY_DAEMON") == b"off"
    if flags or is_off or posix.isatty(0) or output.poll(0) or home[:1] != b"/":
        run_handler()
    if not read_payload():
        run_handler("input")
    cwd, found = "", None
    try:
        found = accepted(home, cwd := posix.getcwd())
    except OSError:
        pass
    if cwd:
        posix.chdir(cwd)
    if found:
        hand_over(*found, cwd, payload or b"")
    else:
        run_handler()


main()
posix._exit(0)
