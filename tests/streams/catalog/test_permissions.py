"""A real nats-server judges who gets in. `tests/streams/channels` tries each role's work under the same file."""

import json
import socket

import pytest

from pipeproof.streams.catalog.permissions import password_variable
from tests.streams.brokers import NatsServer

pytestmark = pytest.mark.slow


def answer(server, user, command=""):
    """The server's first answer to a client that logs in, gives a command, and pings."""
    login = json.dumps({"verbose": False} | ({"user": user, "pass": f"of-{user}"} if user else {}))
    with (
        socket.create_connection(("127.0.0.1", server.port), 60) as connection,
        connection.makefile() as lines,
    ):
        lines.readline()
        connection.sendall(f"CONNECT {login}\r\n{command}PING\r\n".encode())
        return lines.readline()


@pytest.fixture
def start(local, cli, tmp_path, monkeypatch):
    def start():
        for each in local.admin.applications():
            monkeypatch.setenv(password_variable(each.name), f"of-{each.name}")
        assert cli("catalog", "permissions", "-o", "users.conf").exit_code == 0
        return NatsServer(tmp_path / "broker", "-c", "users.conf")

    return start


def test_only_roles_with_a_valid_token_get_in(local, start):
    local.admin.add_application("web-2")
    local.admin.grant("orders", "web-2", "provider")
    local.admin.revoke("mail")
    publish = "PUB pipeproof.orders.records 2\r\n{}\r\n"
    with start() as server:
        assert answer(server, "shop", publish) == answer(server, "web-2", publish) == "PONG\n"
        assert "Permissions Violation" in answer(server, "billing", publish)
        assert "Permissions Violation" in answer(server, "shop", "SUB _INBOX_billing.> 1\r\n")
        for user in ("mail", "stranger", "admin", None):
            assert "Authorization Violation" in answer(server, user)


def test_with_every_token_revoked_the_server_is_not_open_to_all(local, start):
    for name in ("shop", "billing", "mail", "quality"):
        local.admin.revoke(name)
    with start() as server:
        assert "Authorization Violation" in answer(server, None)
