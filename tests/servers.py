"""Real PostgreSQL and S3 servers on loopback, and the fixtures that share one of each among a session's tests."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STARTING = 60  # seconds


def program(name, package):
    """From PATH, from the checkout's `.servers`, or from where Debian keeps PostgreSQL."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = os.pathsep.join(map(str, [os.environ["PATH"], ROOT / ".servers" / "bin", *debian]))
    if not (found := shutil.which(name, path=folders)):
        raise RuntimeError(f"These tests need the program {name}. Install {package} as .ci/run does.")
    return Path(found).resolve()


def free_ports(count):
    with ExitStack() as opened:
        return [opened.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Postgres(AbstractContextManager):
    """Unless `durable`, it does not wait for the disk, which only a power cut could tell."""

    def __init__(self, durable=False):
        self.programs = program("initdb", "postgresql").parent
        self.password, [self.port] = secrets.token_hex(8), free_ports(1)
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._schemas = set()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        (self._folder / "password").write_text(self.password)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        login = ["--username=theater", "--pwfile=password", "--auth=scram-sha-256"]
        # A collation in which text does not sort by its bytes, as on most real servers.
        text = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        self._run("initdb", "--pgdata=data", "--no-sync", *login, *text)
        with (self._folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n")
            settings.write(f"fsync = {durable}\nmax_connections = 500\n")
        self.start()

    def url(self, name):
        return f"postgresql://theater:{self.password}@127.0.0.1:{self.port}/{name}"

    def database(self):
        """The URL of a new, empty database."""
        self.execute(f"CREATE DATABASE {(name := 'ledger_' + secrets.token_hex(6))}")
        return self.url(name)

    def schema(self, name):
        """The URL of a schema, which is much quicker to make than a database."""
        if name not in self._schemas:
            self.execute(f"SELECT pg_advisory_xact_lock(0); CREATE SCHEMA IF NOT EXISTS {name}")
            self._schemas.add(name)
        return f"{self.url('postgres')}?options=-csearch_path={name}"

    def execute(self, sql):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql)

    def start(self):
        self._run("pg_ctl", "start", "--pgdata=data", "--log=log")

    def stop(self, mode="immediate"):
        """By default as if it had crashed."""
        self._run("pg_ctl", "stop", "--pgdata=data", f"--mode={mode}")

    def restart(self, mode="immediate"):
        self.stop(mode)
        self.start()

    def __exit__(self, *_):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def _run(self, name, *arguments):
        done = subprocess.run(
            [self.programs / name, *arguments], cwd=self._folder, user=self._user, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{name} failed: {done.stdout}{done.stderr}")


class S3(AbstractContextManager):
    """SeaweedFS, with one bucket. Clients find it by the variables in `environment`."""

    BUCKET = "pictures"

    def __init__(self):
        weed = program("weed", "seaweedfs")
        self._folder = Path(tempfile.mkdtemp(prefix="s3-"))
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": "theater",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        options = ports | {
            "dir": self._folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",  # or it waits for an election
            "master.volumeSizeLimitMB": 256,
            "volume.max": 16,
            "volume.minFreeSpace": 0,
            "s3.port.iceberg": 0,
            "filer.localSocket": self._folder / "filer.sock",
            "s3.localSocket": self._folder / "s3.sock",
        }
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen(
                [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())],
                cwd=self._folder,
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
            )
        try:
            self._make_bucket(ports["s3.port"])
        except BaseException:
            self.__exit__()
            raise

    def prefix(self):
        """The URL of a new, empty folder."""
        return f"s3://{self.BUCKET}/{secrets.token_hex(6)}"

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder)

    def _make_bucket(self, port):
        from botocore.session import Session

        deadline = time.monotonic() + STARTING
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"SeaweedFS did not start: {(self._folder / 'log').read_text()[-2000:]}")
            time.sleep(0.1)
        client = Session().create_client(
            "s3",
            self.environment["AWS_DEFAULT_REGION"],
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            aws_access_key_id=self.environment["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.environment["AWS_SECRET_ACCESS_KEY"],
        )
        client.create_bucket(Bucket=self.BUCKET)
        for _ in range(2):  # the second write waits 15 seconds for a new server's volumes
            client.put_object(Bucket=self.BUCKET, Key="ready", Body=b"ready")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with S3() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def ledger_url(postgres):
    return postgres.database()


@pytest.fixture
def images_url(s3):
    return s3.prefix()
