"""Stores on PostgreSQL. Each is a database of its own, on the server that `--database-url` names."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
from psycopg import sql


def url_of(server_url: str, name: str) -> str:
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()


def make_empty(server_url: str, name: str) -> None:
    _drop(server_url, name)
    _run(server_url, sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))


@contextmanager
def scratch(server_url: str) -> Iterator[str]:
    """The URL of a new database, which is dropped afterwards."""
    name = f"waypost_benchmark_{uuid.uuid4().hex}"
    make_empty(server_url, name)
    try:
        yield url_of(server_url, name)
    finally:
        _drop(server_url, name)


def _drop(server_url: str, name: str) -> None:
    _run(server_url, sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(sql.Identifier(name)))


def _run(server_url: str, statement: sql.Composed) -> None:
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(statement)
