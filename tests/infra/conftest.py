import pytest

from .account import Account
from .harness import FakeStack


@pytest.fixture(scope="package")
def running_fake_stack(tmp_path_factory):
    with FakeStack(tmp_path_factory.mktemp("stack"), "--parameter", "Greeting=hi") as stack:
        yield stack


@pytest.fixture
def stack(running_fake_stack):
    running_fake_stack.reset()
    return running_fake_stack


@pytest.fixture
def account(tmp_path):
    return Account(tmp_path)
