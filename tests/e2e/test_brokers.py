"""Deliveries to Kafka, NATS and AMQP, each read back from the broker by another client."""

import json
import signal
import ssl
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from confluent_kafka import KafkaError

from support.aws import arn, client
from support.brokers.base import Certificates
from support.brokers.kafka import Kafka
from support.brokers.kafka_gate import Gate
from support.brokers.nats import JetStream, Nats, Streaming
from support.brokers.rabbit import PASSWORD, Rabbit
from support.clock import stamp
from support.common import PATIENCE_SECONDS, eventually, has, unique
from support.hosts import Local, Settings

pytestmark = pytest.mark.hosts("local")

BROKER_OF = {
    "kafka": "kafka",
    "nats": "core",
    "jsm": "jetstream",
    "nats_stream": "streaming",
    "amqp_queue": "rabbit",
    "amqp_exchange": "rabbit",
}
PAYLOAD = {"note": "Zoë\r\nPUB x 0\r\n☃", "total": 12345678901234567890123}


@contextmanager
def started(broker):
    broker.start()
    try:
        yield broker
    finally:
        broker.stop()


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def kafka():
    with started(Kafka()) as broker:
        yield broker


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    with started(Nats(tmp_path_factory.mktemp("nats"))) as broker:
        yield broker


@pytest.fixture(scope="module")
def jetstream(tmp_path_factory):
    with started(JetStream(tmp_path_factory.mktemp("jetstream"))) as broker:
        yield broker


@pytest.fixture(scope="module")
def streaming(tmp_path_factory):
    with (
        started(Nats(tmp_path_factory.mktemp("nats"))) as over,
        started(Streaming(tmp_path_factory.mktemp("streaming"), over)) as broker,
    ):
        yield broker


@pytest.fixture(scope="module")
def rabbit(tmp_path_factory, certificates):
    with started(Rabbit(tmp_path_factory.mktemp("rabbit"), certificates)) as broker:
        yield broker


@pytest.fixture
def serve(launch):
    return lambda settings: launch(Settings(env={"WAITPOINT_BROKERS": json.dumps(settings)}))


@pytest.fixture
def name():
    return unique("orders")


def send(host, sink):
    return host.api.trigger({"type": "sink", "sink": sink}, payload=PAYLOAD)


def delivered(host, sink):
    return host.api.delivery(send(host, sink), "DELIVERED")


def held_up(host, wait):
    return host.api.delivery(wait, "PENDING")["lastError"]


def assert_arrives(host, wait, receive):
    delivery, received = host.api.delivery(wait, "DELIVERED"), receive()
    assert received.id == delivery["id"]
    has(received.body, type="wait.resumed")
    assert received.body["data"]["id"] == wait["id"]
    assert received.body["data"]["event"]["payload"] == PAYLOAD


def retry_now(host, wait):
    """Moves the clock to the next attempt, and returns the delivery after it."""
    before = host.api.read(wait)["deliveries"][0]
    if before["status"] != "PENDING":
        return before
    host.clock.advance_to(before["nextAttemptAt"])

    def look():
        after = host.api.read(wait)["deliveries"][0]
        return after["attempts"] > before["attempts"] and after

    return eventually(look, "the next attempt")


@pytest.mark.parametrize("provider", BROKER_OF)
def test_a_message_arrives_under_its_delivery_id(request, serve, provider, name):
    broker = request.getfixturevalue(BROKER_OF[provider])
    host, receive = serve(broker.settings), broker.listen(name)
    wait = send(host, f"{provider}:{name}")
    assert_arrives(host, wait, receive)
    has(host.api.delivery(wait, "DELIVERED"), attempts=1)


@pytest.mark.parametrize("provider", [provider for provider in BROKER_OF if provider != "amqp_exchange"])
def test_a_message_waits_for_a_stopped_broker(request, serve, provider, name):
    broker = request.getfixturevalue(BROKER_OF[provider])
    host = serve(broker.settings)
    broker.listen(f"{name}-before")
    delivered(host, f"{provider}:{name}-before")

    broker.stop()
    try:
        wait = send(host, f"{provider}:{name}")
        delivery = host.api.delivery(wait, "PENDING")
        assert delivery["lastError"] and PASSWORD not in delivery["lastError"]
        # Core NATS keeps nothing, so no attempt may come between its start and the subscription.
        while provider == "nats" and stamp(delivery["nextAttemptAt"]) < host.clock.now(plus=PATIENCE_SECONDS):
            delivery = retry_now(host, wait)
    finally:
        broker.start()
    receive = broker.listen(name)
    retry_now(host, wait)
    assert_arrives(host, wait, receive)


def test_a_hung_server_is_not_taken_for_a_confirmation(serve, core, name):
    host = serve(core.settings)
    delivered(host, f"nats:{name}")
    core.server.process.send_signal(signal.SIGSTOP)
    try:
        wait = send(host, f"nats:{name}")
        assert "did not confirm" in held_up(host, wait)
    finally:
        core.server.process.send_signal(signal.SIGCONT)
    host.api.delivery(wait, "DELIVERED")


@pytest.mark.hosts("stack")
def test_on_aws_the_brokers_come_from_a_secret(request, launch, kafka, core, jetstream, streaming, rabbit):
    host = launch(Settings(parameters={"BrokersSecretArn": arn("secretsmanager", "secret:brokers")}))
    early = send(host, "nats:early")
    assert "GetSecretValue" in held_up(host, early)
    settings = kafka.settings | core.settings | streaming.settings | rabbit.settings
    settings["jsm"] = jetstream.settings["nats"]
    secrets = client("secretsmanager", host.info()["awsEndpoint"])
    secrets.create_secret(Name="brokers", SecretString=json.dumps(settings))
    for provider, fixture in BROKER_OF.items():
        # The second message finds the connection that the function was frozen with.
        for name in (unique("first"), unique("second")):
            receive = request.getfixturevalue(fixture).listen(name)
            assert_arrives(host, send(host, f"{provider}:{name}"), receive)
    host.api.delivery(early, "DELIVERED")


def test_a_provider_that_is_not_set_up_says_so(serve, name):
    host = serve({})
    error = held_up(host, send(host, f"kafka:{name}"))
    assert '"kafka"' in error and "WAITPOINT_BROKERS" in error


def test_the_settings_may_be_in_a_file(launch, core, tmp_path, name):
    (tmp_path / "brokers.json").write_text(json.dumps(core.settings))
    host = launch(Settings(env={"WAITPOINT_BROKERS": str(tmp_path / "brokers.json")}))
    receive = core.listen(name)
    assert_arrives(host, send(host, f"nats:{name}:workers"), receive)


@pytest.mark.parametrize(
    ("value", "complaint"),
    [('{"amqp": {"uri": "amqp://a:hunter2@127.0.0.1"}}', "the nearest is url"), ("amqp://a:hunter2@x", "a file")],
)
def test_bad_settings_stop_the_server_without_showing_a_password(tmp_path, value, complaint):
    host = Local(tmp_path, Settings(env={"WAITPOINT_BROKERS": value}))
    ended = subprocess.run(host.command, env=host.env, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert ended.returncode and complaint in ended.stderr and "hunter2" not in ended.stdout + ended.stderr


def test_a_record_that_kafka_will_never_take_is_dead_at_once(serve, kafka, name):
    host = serve(kafka.settings)
    kafka.fail_next_record(KafkaError.INVALID_RECORD)
    has(host.api.delivery(send(host, f"kafka:{name}"), "DEAD"), attempts=1)
    kafka.fail_next_record(KafkaError.TOPIC_AUTHORIZATION_FAILED)
    has(delivered(host, f"kafka:{name}"), attempts=2)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_kafka_is_logged_in_to_as_librdkafka_logs_in(serve, kafka, certificates, mechanism, name):
    login = {"mechanism": mechanism, "username": "shop", "password": "hunter2"}
    with kafka.behind(Gate(certificates, login)) as address:
        section = {"servers": [address], "tls": certificates.settings} | login
        stranger = serve({"kafka": section | {"password": "hunter3"}})
        assert "SaslAuthenticationFailed" in held_up(stranger, send(stranger, f"kafka:{name}"))

        reader = {f"sasl.{key}": value for key, value in login.items()}
        reader |= {f"ssl.{key}.pem": value for key, value in certificates.settings.items()}
        receive = kafka.listen(name, reader | {"bootstrap.servers": address, "security.protocol": "sasl_ssl"})
        host = serve({"kafka": section})
        assert_arrives(host, send(host, f"kafka:{name}"), receive)


def test_jetstream_waits_for_a_stream_under_its_prefix(serve, jetstream, name):
    host = serve({"jsm": jetstream.settings["nats"] | {"subjectPrefix": "conductor_jsm_notify_test_"}})
    wait = send(host, f"jsm:{name}")
    assert f"no JetStream stream takes the subject conductor_jsm_notify_test_{name}" in held_up(host, wait)
    assert_arrives(host, wait, jetstream.listen(f"conductor_jsm_notify_test_{name}"))


def test_a_full_stream_does_not_count(serve, jetstream, name):
    streams = jetstream.reader.jetstream()
    jetstream.runner.run(streams.add_stream(name=name, subjects=[name], max_msgs=1, discard="new"))
    host = serve(jetstream.settings)
    delivered(host, f"jsm:{name}")
    assert "maximum messages" in held_up(host, send(host, f"jsm:{name}"))


def test_a_message_too_large_for_its_stream_is_dead_at_once(serve, jetstream, name):
    jetstream.runner.run(jetstream.reader.jetstream().add_stream(name=name, subjects=[name], max_msg_size=100))
    host = serve(jetstream.settings)
    has(host.api.delivery(send(host, f"jsm:{name}"), "DEAD"), attempts=1)


def test_a_message_too_large_for_streaming_is_dead_at_once(serve, tmp_path):
    (tmp_path / "streaming").mkdir()
    with started(Nats(tmp_path, "max_payload: 4096")) as over, started(Streaming(tmp_path / "streaming", over)) as it:
        host = serve(it.settings)
        large = host.api.trigger({"type": "sink", "sink": "nats_stream:open"}, payload="x" * 5000)
        has(host.api.delivery(large, "DEAD"), attempts=1)


def test_nats_refusals_are_heard(serve, tmp_path):
    users = """max_payload: 4096
        authorization { users: [{user: shop, password: hunter2, permissions: {publish: ["open", "_INBOX.>"]}}] }"""
    with started(Nats(tmp_path, users, user="shop", password="hunter2")) as broker:
        section = broker.settings["nats"] | {"username": "shop", "tls": False}
        host = serve({"nats": section | {"password": "hunter2"}})
        assert "no permission for Closed" in held_up(host, send(host, "nats:Closed"))
        delivered(host, "nats:open")
        large = host.api.trigger({"type": "sink", "sink": "nats:open"}, payload="x" * 5000)
        has(host.api.delivery(large, "DEAD"), attempts=1)

        stranger = serve({"nats": section | {"password": "hunter3"}})
        error = held_up(stranger, send(stranger, "nats:open"))
        assert "authorization" in error.lower() and "hunter" not in error


def test_streaming_answers_heartbeats_and_hears_refusals(serve, streaming, name):
    host = serve(streaming.settings)
    before = streaming.server.log.read_text().count("heartbeat waitpoint-")
    delivered(host, f"nats-stream:{name}:workers")
    eventually(lambda: streaming.server.log.read_text().count("heartbeat waitpoint-") > before, "a heartbeat")
    assert "too many channels" in held_up(host, send(host, "nats_stream:full"))


def test_a_missing_queue_is_declared_as_conductor_declares_it(serve, rabbit, name):
    delivery = delivered(serve(rabbit.settings), f"amqp:{name}?maxPriority=5&deliveryMode=1&exclusive=true")
    with rabbit.channel() as channel:
        # The broker refuses this unless the queue has the same options.
        channel.queue_declare(name, durable=True, arguments={"x-queue-type": "classic", "x-max-priority": 5})
    properties, _ = rabbit.take(name)
    has(vars(properties), message_id=delivery["id"], correlation_id=delivery["id"], delivery_mode=1)
    has(vars(properties), content_type="application/json", content_encoding="UTF-8")


def test_a_queue_that_exists_is_used_as_it_is_until_it_is_full(serve, rabbit, name):
    with rabbit.channel() as channel:
        channel.queue_declare(name, arguments={"x-max-length": 1, "x-overflow": "reject-publish"})
    host = serve(rabbit.settings)
    delivered(host, f"amqp_queue:{name}")
    second = send(host, f"amqp_queue:{name}")
    assert "refused" in held_up(host, second)
    assert rabbit.take(name)[0].delivery_mode == 2
    host.api.delivery(second, "DELIVERED")


def test_a_message_that_reaches_no_queue_waits_for_a_binding(serve, rabbit, name):
    host = serve(rabbit.settings)
    wait = send(host, f"amqp_exchange:{name}?exchangeType=direct&routingKey=paid")
    assert "no queue is bound" in held_up(host, wait)
    with rabbit.channel() as channel:
        channel.exchange_declare(name, passive=True)
        channel.exchange_declare(name, "direct", durable=True)
        channel.queue_declare(name)
        channel.queue_bind(name, name, "paid")
    assert host.api.delivery(wait, "DELIVERED")["id"] == rabbit.take(name)[0].message_id


def test_a_returned_message_is_never_mistaken_for_its_neighbour(serve, rabbit, name):
    host, receive = serve(rabbit.settings), rabbit.listen(name)
    sinks = [f"amqp_queue:{name}", "amqp_exchange:amq.direct?routingKey=nowhere"] * 5
    waits = [host.api.wait(name, notify=[{"type": "sink", "sink": sink} for sink in sinks]) for _ in range(5)]
    host.api.publish(name)
    statuses = ["DELIVERED", "PENDING"] * 5
    seen = [host.api.delivery(wait, status, index) for wait in waits for index, status in enumerate(statuses)]
    assert {receive().id for _ in range(25)} == {delivery["id"] for delivery in seen[::2]}


def test_a_wrong_amqp_password_is_not_repeated(serve, rabbit, name):
    host = serve({"amqp": {"url": f"amqp://shop:hunter2@127.0.0.1:{rabbit.port}", "tls": False}})
    error = held_up(host, send(host, f"amqp:{name}"))
    assert "ACCESS" in error and "hunter2" not in error + host.log.read_text()


@pytest.mark.parametrize("provider", ["kafka", "nats", "amqp"])
def test_tls_checks_both_ends(request, serve, certificates, tmp_path, provider, name):
    with ExitStack() as stack:
        if provider == "amqp":
            broker = request.getfixturevalue("rabbit")
            section = broker.tls_settings["amqp"]
        elif provider == "nats":
            files = f'ca_file: "{certificates.ca}", cert_file: "{certificates.certificate}"'
            config = f'tls {{ {files}, key_file: "{certificates.key}", verify: true }}'
            broker = stack.enter_context(
                started(Nats(tmp_path, config, tls=certificates.context(ssl.Purpose.SERVER_AUTH)))
            )
            section = broker.settings["nats"] | {"tls": certificates.settings}
        else:
            broker = request.getfixturevalue("kafka")
            relay = stack.enter_context(broker.behind(Gate(certificates)))
            section = {"servers": [relay], "tls": certificates.settings}
        receive = broker.listen(name)

        doubter = serve({provider: section | {"tls": certificates.settings | {"ca": None}}})
        assert "certificate" in held_up(doubter, send(doubter, f"{provider}:{name}"))
        host = serve({provider: section})
        wait = send(host, f"{provider}:{name}")
        host.api.delivery(wait, "DELIVERED")
        if provider == "kafka":
            stack.close()
        assert_arrives(host, wait, receive)
