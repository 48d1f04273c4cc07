"""A hub with a home of its own, and machines that each have a home and a clone."""

import os
import uuid

from apiary_hooks.db import engines
from apiary_hooks.hub import tokens
from tests.support.server import Server
from tests.support.world import World

REMOTE = "git@example.com:team/shop.git"


class Hub(Server):
    def __init__(self, world, *options, database=None):
        self.database = database
        options += ("--database", database) if database else ()
        super().__init__(machine(world, f"hub-{uuid.uuid4().hex[:6]}"), *options)

    def store(self):
        os.environ["APIARY_HOME"] = str(self.world.store.parent)
        try:
            return engines.connect(self.database)
        finally:
            del os.environ["APIARY_HOME"]

    def token(self, name, role="person", **limits):
        with self.store() as store, store.write() as tx:
            return tokens.create(tx, name, role, **limits)[1]

    def sql(self, statement):
        with self.store() as store, store.write() as tx:
            return [tuple(dict(row).values()) for row in tx.execute(statement)[0]]

    def member(self, name, role="person", **limits):
        """A colleague's machine, whose clone is connected to this hub."""
        world = machine(self.world, name)
        world.token = self.token(name, role, **limits)
        world.cli("connect", self.url, "--token", world.token)
        return world


def machine(world, name):
    home = world.home.parent / name / "home"
    home.mkdir(parents=True)
    other = world.enter_context(World(home))
    other.env |= {"HOME": str(home), "USERPROFILE": str(home), "APIARY_ENFORCEMENT": "block"}
    other.git("remote", "add", "origin", REMOTE)
    return other
