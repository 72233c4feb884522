"""The second test of test_histories.py, at full length."""

import pytest

from support.history.ordeals import disturb_the_functions
from support.profiles import loopback_allowed


@pytest.mark.hosts("stack", "stream")
def test_functions_that_die_and_that_dynamodb_hinders(launch, receiver):
    print(dict(disturb_the_functions(launch(loopback_allowed()), receiver, answers=1500)))
