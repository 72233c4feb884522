"""Runs a SAM template on loopback: real function binaries, with stand-ins for the AWS services around them."""

ACCOUNT = "123456789012"
REGION = "us-east-1"
HOST = "127.0.0.1"


class StackError(Exception):
    """The stack cannot start or go on. The message is meant for whoever started it."""


def arn(service: str, resource: str) -> str:
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{resource}"
