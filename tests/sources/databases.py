"""PostgreSQL and MariaDB on loopback, each with an owner who loads it and a user who can only read."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy

from tests.stack import processes

PASSWORD = "a-test-secret"


@contextmanager
def postgres():
    """Gives the owner's engine and the reader's address."""
    prepare = ["initdb", "--no-sync", "--encoding=UTF8", "--auth=trust", "--username=owner", "data"]
    (port,) = processes.free_ports(1)
    serve = ["postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-k", "", "-p", str(port)]
    with _server(prepare, serve, f"postgresql+psycopg://owner@127.0.0.1:{port}/postgres") as engine:
        with engine.begin() as owner:
            owner.exec_driver_sql(f"CREATE USER reader PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
        yield engine, f"postgresql+psycopg://reader:{PASSWORD}@127.0.0.1:{port}/postgres"


@contextmanager
def mariadb():
    prepare = ["mariadb-install-db", "--no-defaults", "--datadir=./data", "--skip-test-db"]
    prepare += ["--auth-root-authentication-method=normal"]
    (port,) = processes.free_ports(1)
    serve = ["mariadbd", "--no-defaults", "--datadir={home}/data", "--socket={home}/socket"]
    serve += ["--bind-address=127.0.0.1", f"--port={port}", "--innodb-flush-log-at-trx-commit=0"]
    with _server(prepare, serve, f"mariadb+pymysql://root@127.0.0.1:{port}") as engine:
        with engine.begin() as owner:
            owner.exec_driver_sql("CREATE DATABASE moodle CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci")
            owner.exec_driver_sql(f"GRANT SELECT ON moodle.* TO reader@localhost IDENTIFIED BY '{PASSWORD}'")
        yield (
            sqlalchemy.create_engine(engine.url.set(database="moodle"), poolclass=sqlalchemy.NullPool),
            f"mariadb+pymysql://reader:{PASSWORD}@127.0.0.1:{port}/moodle",
        )


def load(engine, definitions, rows):
    """`definitions` has a line for each table: its name, then its columns as in CREATE TABLE."""
    with engine.begin() as connection:
        for line in definitions.strip().splitlines():
            name, columns = line.split(maxsplit=1)
            connection.exec_driver_sql(f"CREATE TABLE {name} ({columns})")
    for name, records in rows.items():
        insert(engine, name, records)


def insert(engine, name, records):
    schema, _, name = name.rpartition(".")
    table = sqlalchemy.Table(name, sqlalchemy.MetaData(), autoload_with=engine, schema=schema or None)
    shapes = {}
    for record in records:
        shapes.setdefault(tuple(record), []).append(record)
    with engine.begin() as connection:
        for alike in shapes.values():
            connection.execute(table.insert(), alike)


@contextmanager
def _server(prepare, serve, address):
    with TemporaryDirectory() as folder:
        home = Path(folder)
        options = {"cwd": home, "env": os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin"}}
        if os.geteuid() == 0:  # Neither will run as root.
            shutil.chown(home, "nobody")
            options["user"] = "nobody"
        subprocess.run(prepare, check=True, capture_output=True, **options)
        server = processes.start([word.format(home=home) for word in serve], home / "server.log", **options)
        engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)

        def answers():
            with suppress(sqlalchemy.exc.OperationalError), engine.connect():
                return True

        try:
            processes.wait_until(answers, serve[0])
            yield engine
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()
