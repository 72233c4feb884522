"""Runs every test against each host that it applies to.

    local   `waitpoint serve`
    stack   tests/stack, the AWS deployment on loopback
    stream  the stack with publish's own settling off, so that only the stream resumes a wait

`@pytest.mark.hosts(...)` narrows that list. Tests with one host and one `profile` share a running
host, so they use unique codes and keys; a test that needs a host to itself calls `launch`.
"""

import os
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("support")

from support.browser import chromium, sign_in, watch  # noqa: E402
from support.cli import Terminal  # noqa: E402
from support.common import unique  # noqa: E402
from support.conductor import Conductor, action, task  # noqa: E402
from support.definitions import Definitions  # noqa: E402
from support.hosts import Settings, new_host  # noqa: E402
from support.profiles import Profile  # noqa: E402
from support.receiver import Receiver  # noqa: E402

KINDS = ("local", "stack", "stream")


def pytest_configure(config):
    config.addinivalue_line("markers", "hosts(*kinds): the hosts that a test runs against")
    config.addinivalue_line("markers", "profile(name): which shared host it uses")
    for kind in KINDS:
        config.addinivalue_line("markers", f"{kind}: set on every test of that host, for -m")


def marked(node, name, default):
    marker = node.get_closest_marker(name)
    return marker.args if marker else default


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        kinds = marked(metafunc.definition, "hosts", KINDS)
        metafunc.parametrize("kind", [pytest.param(kind, marks=getattr(pytest.mark, kind)) for kind in kinds])


def profile_of(item):
    """The host and profile that a test shares with others, if it does."""
    if "profile" not in item.fixturenames:
        return ()
    return (item.callspec.params["kind"], *marked(item, "profile", ("usual",)))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=profile_of)


@pytest.fixture(scope="session")
def running():
    """The one shared host that is up. Tests are sorted so that each is started once."""
    profiles = {}
    yield profiles
    for profile in profiles.values():
        profile.close()


@pytest.fixture
def profile(request, kind, running, tmp_path_factory):
    wanted = profile_of(request.node)
    if wanted not in running:
        if running:
            running.popitem()[1].close()
        running[wanted] = Profile(*wanted, tmp_path_factory.mktemp("-".join(wanted)))
    return running[wanted]


@pytest.fixture
def host(profile):
    start = profile.host.log.stat().st_size
    yield profile.host
    with profile.host.log.open(errors="replace") as log:
        log.seek(start, os.SEEK_SET)
        print(log.read()[-4000:], end="")


@pytest.fixture
def mended(host):
    """Leaves a shared stack without the test's faults, however the test ends."""
    yield
    host.control("faults", {})
    host.control("stream", {"mode": "run"})


@pytest.fixture
def launch(kind, tmp_path_factory):
    with ExitStack() as launched:

        def start(settings=None):
            host = new_host(kind, tmp_path_factory.mktemp(kind), settings or Settings())
            host.start()
            launched.callback(host.close)
            return host

        yield start


@pytest.fixture
def api(host):
    return host.api


@pytest.fixture
def conductor(api):
    return Conductor(api)


@pytest.fixture
def starting(conductor):
    """An action that starts a workflow which does nothing."""
    return action("start_workflow", name=conductor.register(task("rest", "WAIT")), input={"all": "${$}"})


@pytest.fixture
def code():
    return unique("test.event")


@pytest.fixture
def terminal():
    with Terminal() as terminal:
        yield terminal


@pytest.fixture
def files(terminal, api, tmp_path):
    return Definitions(terminal, api, tmp_path)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def aws(profile):
    return profile.aws


@pytest.fixture
def tap(profile):
    profile.tap.requests.clear()
    yield profile.tap
    profile.tap.replace, profile.tap.refuse = lambda _: None, None


@pytest.fixture
def approver(api):
    return api.account("APPROVER")


@pytest.fixture
def linked(api, receiver):
    """An approver whose requests for a decision, with their links, go to `receiver`."""
    return api.account("APPROVER", notify=[receiver.action()])


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def console(browser, launch):
    """Opens a page of the console as an account. The test fails if the browser logs a fault on any page.

    It asks for `launch` so that its pages, which refresh by themselves, close before their servers do.
    """
    faults = []
    with ExitStack() as contexts:

        def open_as(account, path="", **options):
            page = contexts.enter_context(browser.new_context(base_url=account.url, **options)).new_page()
            watch(page, faults)
            page.goto(f"/console/{path}")
            sign_in(page, account.key)
            page.get_by_role("heading", name="Sign in").wait_for(state="detached")
            page.wait_for_load_state()
            return page

        yield open_as
    assert faults == []
