"""The promises, checked over what clients saw while the real binaries were killed, frozen and cut off."""

import pytest

from support.history import ordeals
from support.profiles import loopback_allowed


@pytest.mark.hosts("local")
def test_the_promises_hold_through_kills_of_the_server(launch, receiver):
    ordeals.kill_the_server(launch(loopback_allowed()), receiver, kills=6)


@pytest.mark.hosts("stack")
def test_the_promises_hold_while_functions_die_and_dynamodb_hinders_them(launch, receiver):
    ordeals.disturb_the_functions(launch(loopback_allowed()), receiver, answers=200)
