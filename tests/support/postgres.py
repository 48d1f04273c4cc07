"""A scratch cluster of a real PostgreSQL, on a free loopback port."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import uuid

_FOLDERS = os.pathsep.join([os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")])
_USER = "postgres" if os.name == "posix" and os.geteuid() == 0 else None  # it refuses root


class Cluster:
    def __init__(self):
        self._folder = tempfile.mkdtemp(prefix="apiary-postgres-")
        if _USER:
            shutil.chown(self._folder, _USER)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._run("initdb", "--username=apiary", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        import psycopg

        server, name = f"postgresql://apiary@127.0.0.1:{self._port}", f"t{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as session:
            session.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        found = shutil.which(program, path=_FOLDERS)
        assert found, f"{program} is not installed"
        command = [found, *arguments, f"--pgdata={self._folder}"]
        subprocess.run(command, user=_USER, cwd=self._folder, check=True, capture_output=True)
