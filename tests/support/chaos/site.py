"""An installation as the Procfile lays it out: web, two worker machines and the scheduler."""

import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from sqlalchemy import create_engine

from bench.instance import Instance
from models.settings import read_settings
from tests.support.chaos.disks import small_disk
from tests.support.chaos.machine import Machine, family, peak_bytes
from tests.support.chaos.neighbours import WORKER_THREADS
from tests.support.relay import Relay
from tests.support.servers import (
    PostgresServer,
    RedisServer,
    eventually,
    free_port,
    is_listening,
)

LEASE_SECONDS = 2
_ADMIN = "ada@example.com"


@dataclass
class Site:
    api: Instance
    machines: dict[str, Machine]
    redis: RedisServer
    postgres: PostgresServer | None
    disk: object
    relays: dict[str, Relay]  # by what lies behind each
    senders: object = None

    def writers(self):
        """The processes that write the database's files."""
        parents = [self.postgres.process] if self.postgres else self.machines.values()
        return [parent.pid for parent in parents]

    def peak_bytes(self):
        """The most that any living process of a worker has taken."""
        workers = (m.pid for name, m in self.machines.items() if name.startswith("worker"))
        return max((peak_bytes(pid) for each in workers for pid in family(each)), default=0)

    def machine_of(self, pid):
        return next((name for name, m in self.machines.items() if pid in family(m.pid)), None)


@contextmanager
def installed(database, receiver_port, logs, without=(), disk=None):
    """`disk` is one of `disks.kinds()`, if it is to be filled."""
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk(disk))
        postgres = None
        if database == "postgresql":
            postgres = stack.enter_context(_postgres_on(disk.folder))
        redis, port = stack.enter_context(RedisServer()), free_port()
        ports = {"redis": redis.port, "receiver": receiver_port}
        ports |= {"postgresql": postgres.port} if postgres else {}
        relays = {name: stack.enter_context(Relay(each)) for name, each in ports.items()}
        environment = {
            "RUNWELL_HOME": str(disk.folder / "home"),
            "DATABASE_URL": postgres.create_database("chaos") if postgres else "",
            "REDIS_URL": f"redis://127.0.0.1:{relays['redis'].port}",
            "SECRET_KEY": "a key for tests only",
            "PORT": str(port),
            "BASE_URL": f"http://127.0.0.1:{port}",
            "OUTBOUND_ALLOWED_NETWORKS": "127.0.0.0/8",
            "WORKER_PROCESSES": "1",
            "WORKER_THREADS": str(WORKER_THREADS),
            "LEASE_SECONDS": str(LEASE_SECONDS),
            "MAIL_CHECK_SECONDS": "5",
        }
        # The suite's own view of the database does not go through the relay.
        engine = create_engine(read_settings(environment).database, pool_pre_ping=True)
        stack.callback(engine.dispose)
        if postgres:
            relayed = engine.url.set(drivername="postgresql", port=relays["postgresql"].port)
            environment["DATABASE_URL"] = str(relayed)

        def machine(name, *arguments):
            return Machine(arguments, logs / f"{name}.log", environment, without)

        machine("release", "migrate").run()
        machine("release", "user", "add", _ADMIN).run()
        token = machine("release", "token", "add", _ADMIN).run()
        machines = {
            name: machine(name, name.split()[0])
            for name in ("web", "worker 1", "worker 2", "scheduler")
        }
        for each in machines.values():
            each.start()
            stack.callback(each.kill)
        eventually(lambda: is_listening(port), 120)
        api = Instance(environment["BASE_URL"], token, machines["web"].pid, engine, environment)
        yield Site(api, machines, redis, postgres, disk, relays)


def _postgres_on(folder):
    server = PostgresServer()
    subprocess.run(["mv", server.folder / "data", folder], check=True)  # which keeps its owner
    (server.folder / "data").symlink_to(folder / "data")
    return server
