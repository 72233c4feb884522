"""infra/template.yaml, as it would be deployed."""

from awsstack.deployment import Deployment
from awsstack.template import Template

from .harness import ROOT

PATH = ROOT / "infra/template.yaml"
HASH = "ab" * 32
API_URL = "https://api.example"


def template(**parameters):
    return Template(PATH, {"AdminKeySha256": HASH} | parameters, API_URL, "https://sqs.example")


DEFAULT = template()
DEPLOYED = Deployment(DEFAULT)
EVERY_FUNCTION = {function.binary for function in DEPLOYED.functions}


def listed(value):
    return value if isinstance(value, list) else [value]
