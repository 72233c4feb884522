"""RabbitMQ, read with pika."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pika

from support.brokers.base import BROKERS, Certificates, Process, Received
from support.common import Json, eventually, free_port

ERLANG = BROKERS / "usr/lib/erlang"
PASSWORD = "carrot-4711"


class Rabbit:
    """It takes plain connections on `port`, and those with a client certificate on `tls_port`."""

    def __init__(self, directory: Path, certificates: Certificates) -> None:
        self.port, self.tls_port, epmd_port = free_port(), free_port(), str(free_port())
        self.settings = {"amqp": {"url": f"amqp://shop:{PASSWORD}@127.0.0.1:{self.port}", "tls": False}}
        self.tls_settings = {
            "amqp": {"url": f"amqps://shop:{PASSWORD}@127.0.0.1:{self.tls_port}", "tls": certificates.settings}
        }
        (directory / "rabbitmq.conf").write_text(f"""
            listeners.tcp.1 = 127.0.0.1:{self.port}
            listeners.ssl.1 = 127.0.0.1:{self.tls_port}
            distribution.listener.interface = 127.0.0.1
            ssl_options.cacertfile = {certificates.ca}
            ssl_options.certfile = {certificates.certificate}
            ssl_options.keyfile = {certificates.key}
            ssl_options.verify = verify_peer
            ssl_options.fail_if_no_peer_cert = true
            default_user = shop
            default_pass = {PASSWORD}
            log.console = true
        """)
        env = {
            "HOME": str(directory),
            "PATH": f"{ERLANG}/bin:/usr/bin:/bin",
            "ERL_ROOTDIR": str(ERLANG),
            "ERL_EPMD_PORT": epmd_port,
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": str(directory / "rabbitmq.conf"),
            "RABBITMQ_MNESIA_BASE": str(directory / "data"),
            "RABBITMQ_LOG_BASE": str(directory / "logs"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(directory / "plugins"),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none "
            "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
        }
        # RabbitMQ starts a port mapper as a daemon if it finds none. This one is ours to stop.
        epmd = [ERLANG / "bin/epmd", "-d", "-address", "127.0.0.1", "-port", epmd_port]
        self.epmd = Process(epmd, directory / "epmd.log", "epmd running")
        script = BROKERS / "usr/lib/rabbitmq/bin/rabbitmq-server"
        self.server = Process([script], directory / "log", "Server startup complete", env)

    def start(self) -> None:
        self.epmd.start()
        try:
            self.server.start()
        except BaseException:
            self.epmd.stop()
            raise

    def stop(self) -> None:
        self.server.stop()
        self.epmd.stop()

    @contextmanager
    def channel(self) -> Iterator[Json]:
        with pika.BlockingConnection(pika.URLParameters(self.settings["amqp"]["url"])) as connection:
            yield connection.channel()

    def take(self, queue: str) -> tuple[Json, Json]:
        """The next message's properties and body."""
        with self.channel() as channel:
            _, properties, body = eventually(
                lambda: (got := channel.basic_get(queue, auto_ack=True))[0] and got, f"a message in {queue}"
            )
        return properties, json.loads(body)

    def listen(self, name: str) -> Callable[[], Received]:
        """Makes a queue, and binds it to an exchange of the same name."""
        with self.channel() as channel:
            channel.queue_declare(name, durable=True, arguments={"x-queue-type": "classic"})
            channel.exchange_declare(name, "topic", durable=True)
            channel.queue_bind(name, name, "#")

        def receive() -> Received:
            properties, body = self.take(name)
            return Received(properties.message_id, body)

        return receive
