"""librdkafka's mock cluster, which speaks Kafka's wire protocol, read with confluent-kafka."""

import ctypes
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.metadata import files

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from support.brokers.base import Received
from support.brokers.kafka_gate import Gate
from support.common import PATIENCE_SECONDS

BROKER = 1
PARTITIONS = 4
PRODUCE = 0


class Kafka:
    def __init__(self) -> None:
        # The Python package has no binding for the mock's controls.
        library = next(file for file in files("confluent-kafka") if file.name.startswith("librdkafka"))
        self.library = ctypes.CDLL(str(library.locate()))
        self.library.rd_kafka_new.restype = self.library.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        self.library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        owner = ctypes.c_void_p(self.library.rd_kafka_new(0, None, None, 0))
        self.cluster = ctypes.c_void_p(self.library.rd_kafka_mock_cluster_new(owner, 1))
        self.address = self.library.rd_kafka_mock_cluster_bootstraps(self.cluster).decode()
        self.settings = {"kafka": {"servers": [self.address]}}

    def start(self) -> None:
        self.library.rd_kafka_mock_broker_set_up(self.cluster, BROKER)

    def stop(self) -> None:
        self.library.rd_kafka_mock_broker_set_down(self.cluster, BROKER)

    def fail_next_record(self, code: int) -> None:
        self.library.rd_kafka_mock_push_request_errors(self.cluster, PRODUCE, ctypes.c_size_t(1), code)

    def listen(self, topic: str, options: dict[str, str] | None = None) -> Callable[[], Received]:
        def receive() -> Received:
            usual = {"bootstrap.servers": self.address, "group.id": "reader"}
            with closing(Consumer(usual | (options or {}))) as consumer:
                consumer.assign([TopicPartition(topic, index, OFFSET_BEGINNING) for index in range(PARTITIONS)])
                record = consumer.poll(PATIENCE_SECONDS)
                return Received(record.key().decode(), json.loads(record.value()))

        return receive

    @contextmanager
    def behind(self, gate: Gate) -> Iterator[str]:
        """Advertises the gate in the broker's place for a while, and yields its address."""
        own_port = int(self.address.split(":")[1])
        with gate.leading_to(own_port) as port:
            self.library.rd_kafka_mock_broker_set_host_port(self.cluster, BROKER, b"127.0.0.1", port)
            try:
                yield f"127.0.0.1:{port}"
            finally:
                self.library.rd_kafka_mock_broker_set_host_port(self.cluster, BROKER, b"127.0.0.1", own_port)
