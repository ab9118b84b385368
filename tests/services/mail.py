"""An SMTP server that insists on STARTTLS and a password."""

import email
import email.policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from harness import free_port
from harness.support import PATIENCE


class Mailbox:
    """`messages` holds what arrived. Each of `refusals` answers one message instead."""

    password = "smtp-test-password"

    def __init__(self, port, tls):
        self.messages, self.refusals = [], []
        self.env = {
            "SMTP_HOST": "127.0.0.1",
            "SMTP_PORT": port,
            "SMTP_USERNAME": "sender",
            "SMTP_PASSWORD": self.password,
            "SMTP_FROM": "quality@example.com",
            "SSL_CERT_FILE": tls.certificate,
        }

    def authenticate(self, server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == self.password.encode(), handled=False)

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop(0)
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        message.recipients = envelope.rcpt_tos
        self.messages.append(message)
        return "250 OK"


@pytest.fixture
def mailbox(tls):
    port = free_port()
    box = Mailbox(port, tls)
    controller = Controller(
        box,
        hostname="127.0.0.1",
        port=port,
        ready_timeout=PATIENCE,
        server_hostname="localhost",
        tls_context=tls.context,
        require_starttls=True,
        auth_required=True,
        authenticator=box.authenticate,
    )
    controller.start()
    yield box
    controller.stop()
