"""The costliest requests that fit the limits, each to a new server whose memory and processor time are capped.

The caps are far above what a debug build needs, and far below what a cost that grew with the square
of a request's size would take.
"""

import resource

import pytest

from support.conductor import action
from support.gauges import memory_megabytes

pytestmark = pytest.mark.hosts("local")

PROCESSOR_SECONDS = 20
MEMORY_MIB = 256

NUMBERS = [1] * 8000
DEEP = NUMBERS
for _ in range(63):
    DEEP = [DEEP]
# Text without repeats, on which a regular expression's cache of states is no help.
NOISE = "".join(f"{n * n * 7919 % 65521:016b}" for n in range(500)).replace("0", "a").replace("1", "b")


@pytest.fixture
def api(launch):
    host = launch()
    resource.prlimit(host.process.pid, resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))
    yield host.api
    assert memory_megabytes(host, "VmHWM") < MEMORY_MIB


def selecting(path):
    return lambda _: {"parameter": path, "value": 2}


def matching(pattern):
    return lambda n: {"parameter": "$", "operator": "matches", "value": f"{pattern}{n}"}


FILTERS = {
    "large patterns": (matching(r"\w{15}"), "a"),
    "patterns too large": (matching(r"\w{200}"), "a"),
    "case folding": (matching("(?i)" + r"[\S]" * 40), "a"),
    "many states": (matching("[ab]*a[ab]{900}[^ab]"), NOISE[:2000]),
    "a search of the root for each item": (
        selecting("$.l[?search($.s, 'a[ab]{200}[^ab]')]"),
        {"s": NOISE, "l": [1] * 4000},
    ),
    "a long number for each item": (selecting("$.l[?@ == $.n]"), {"n": 10**4000, "l": [1] * 6000}),
    "many tests": (selecting(f"$[?{'||'.join(['@==2'] * 80)}]"), NUMBERS),
    "nested selectors": (lambda n: {"parameter": "$" + "[?@" * 6 + f".a{n}" + "]" * 6, "value": 2}, DEEP),
    "every level of a deep payload": (lambda _: {"parameter": "$..*", "operator": "in", "value": [2]}, DEEP),
}
# With these, the cost to bound is that of refusing.
NEVER_TAKEN = {"patterns too large", "a search of the root for each item"}


@pytest.mark.parametrize("name", FILTERS)
def test_filters(api, name):
    """The number of conditions is halved until they are taken, and then the payload meets them all."""
    condition, payload = FILTERS[name]
    for count in (512 >> halvings for halvings in range(10)):
        reply = api.post("/v1/waits", {"eventCode": "a", "filter": {"any": [condition(n) for n in range(count)]}})
        if reply.status == 201:
            api.publish("a", payload=payload)
            assert api.cancel(reply.json).expect(200)["status"] == "CANCELLED"
            break
        reply.expect(400, 413)
    assert (reply.status == 201) != (name in NEVER_TAKEN), reply.text


@pytest.mark.parametrize(
    ("template", "outcome"),
    [
        ("${" * 8000, "DELIVERED"),
        ("${event}" * 2000, "DEAD"),
        ("${..x}" * 2500, "DEAD"),
        ("${event.payload.length()}" * 600, "DEAD"),
        ("".join(f"${{event[?search(@,'(?i){'[^[^a]]' * 9}{n}')]}}" for n in range(150)), "DEAD"),
    ],
    ids=["unclosed", "copies", "descents", "functions", "patterns"],
)
def test_templates(api, template, outcome):
    wait = api.trigger({"type": "publish", "eventCode": "a", "payload": template}, payload=NUMBERS)
    api.delivery(wait, outcome)


@pytest.mark.parametrize(
    "body",
    [
        b"[" * 2_000_000,
        b'{"events":[{' + b",".join(b'"k%d":1' % n for n in range(150_000)) + b"}]}",
        b'{"events":[{"eventCode":"a","payload":' + b"[" * 120 + b'"\\u0041",' * 200_000 + b"1" + b"]" * 120 + b"}]}",
        b'{"events":[{"eventCode":"a","occurredAt":1e' + b"9" * 2_000_000 + b"}]}",
    ],
    ids=["brackets", "unknown fields", "deep escapes", "exponent"],
)
def test_bodies(api, body):
    reply = api.post("/v1/events/batch", body)
    assert reply.status == 400 or reply.json["results"][0]["status"] == 400
    assert len(reply.text) < 50_000


@pytest.mark.parametrize("script", ["for (a = [];;) a.push([a])", "for (s = 'a';;) s += s", "for (;;);"])
def test_scripts(api, conductor, script):
    handler = conductor.handler("waitpoint:a", action("fail_task", taskId="a"), condition=script)
    api.publish("a")
    assert conductor.executions(handler)[0]["status"] == "FAILED"
