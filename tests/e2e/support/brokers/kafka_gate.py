"""TLS and SASL, which the mock cluster lacks, as a relay in front of it."""

import hashlib
import hmac
import secrets
import socket
import socketserver
import ssl
import struct
import threading
from base64 import b64decode, b64encode
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from io import BufferedRWPair

from support.brokers.base import Certificates

SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 17, 18, 36
AUTHENTICATION_FAILED = 58
ITERATIONS = 4096


def read_frame(stream: BufferedRWPair) -> bytes:
    return stream.read(int.from_bytes(stream.read(4)))


def write_frame(stream: BufferedRWPair, frame: bytes) -> None:
    stream.write(len(frame).to_bytes(4) + frame)
    stream.flush()


def sasl_server(mechanism: str, username: str, password: str) -> Generator[bytes, bytes, bytes | None]:
    """Trades messages with a client (RFCs 4616 and 5802). Returns the last one, or None to refuse."""
    first = yield b""
    if mechanism == "PLAIN":
        return b"" if first.split(b"\0")[1:] == [username.encode(), password.encode()] else None
    digest, salt = "sha" + mechanism[-3:], secrets.token_bytes(16)
    bare = first.split(b",", 2)[2]
    user, nonce = bare.split(b",")
    challenge = b"%s%s,s=%s,i=%d" % (nonce, secrets.token_hex(8).encode(), b64encode(salt), ITERATIONS)
    final, proof = (yield challenge).rsplit(b",p=", 1)
    salted = hashlib.pbkdf2_hmac(digest, password.encode(), salt, ITERATIONS)
    signed, key = b",".join([bare, challenge, final]), hmac.digest(salted, b"Client Key", digest)
    signature = hmac.digest(hashlib.new(digest, key).digest(), signed, digest)
    if user != f"n={username}".encode() or b64decode(proof) != bytes(map(int.__xor__, key, signature)):
        return None
    return b"v=" + b64encode(hmac.digest(hmac.digest(salted, b"Server Key", digest), signed, digest))


class Gate:
    def __init__(self, certificates: Certificates, login: dict[str, str] | None = None) -> None:
        self.context = certificates.context(ssl.Purpose.CLIENT_AUTH)
        self.login = login

    @contextmanager
    def leading_to(self, port: int) -> Iterator[int]:
        def handle(plain: socket.socket, *_: object) -> None:
            with (
                suppress(OSError),
                self.context.wrap_socket(plain, server_side=True) as client,
                socket.create_connection(("127.0.0.1", port)) as broker,
            ):
                self.relay(client.makefile("rwb"), broker.makefile("rwb"))

        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as server:
            server.daemon_threads = True
            threading.Thread(target=server.serve_forever, args=[0.05]).start()
            try:
                yield server.server_address[1]
            finally:
                server.shutdown()

    def relay(self, client: BufferedRWPair, broker: BufferedRWPair) -> None:
        admitted = not self.login
        while request := read_frame(client):
            key, version, _, name_length = struct.unpack_from(">hhih", request)
            body = request[10 + name_length :]
            if key == SASL_HANDSHAKE and body[2:].decode() == self.login["mechanism"]:
                exchange = sasl_server(**self.login)
                next(exchange)
                answer = struct.pack(">hi", 0, 1) + body
            elif key == SASL_AUTHENTICATE:
                try:
                    reply = exchange.send(body[4:])
                except StopIteration as end:
                    reply, admitted = end.value, end.value is not None
                error, reply = (AUTHENTICATION_FAILED, b"") if reply is None else (0, reply)
                answer = struct.pack(">hhi", error, -1, len(reply)) + reply + bytes(8 * version)
            elif admitted or key == API_VERSIONS:
                write_frame(broker, request)
                answer = read_frame(broker)[4:]
                if key == API_VERSIONS and answer[:2] == bytes(2):
                    count = int.from_bytes(answer[2:6]) + 2
                    answer = struct.pack(">hi6h", 0, count, SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 1) + answer[6:]
            else:
                return
            write_frame(client, request[4:8] + answer)
