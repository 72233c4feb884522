"""The shared hosts.

usual     may send webhooks to loopback; its clock is never moved, so signatures stay fresh
clock     the same, for tests that move the clock or inject faults
load      a table of its own for tests that write thousands of items
defaults  nothing is allowed that is not allowed by default
targets   may reach moto, through a tap, and a mail server
"""

from contextlib import ExitStack
from pathlib import Path

from support.aws import Aws, Moto, Tap, arn, client
from support.client import Http
from support.hosts import Settings, Stack, new_host
from support.mail import SENDER, Mailbox

GRANTS = {
    "CallbackStateMachineArns": arn("states", "stateMachine:target-*"),
    "CallbackFunctionArns": arn("lambda", "function:target-*:*"),
    "TargetQueueArns": arn("sqs", "target-*"),
    "HandlerQueueArns": arn("sqs", "target-*"),
    "TargetEventBusArns": f"{arn('events', 'event-bus/target-*')},{arn('events', 'event-bus/default')}",
    "TargetFunctionArns": arn("lambda", "function:target-*"),
    "TargetStateMachineArns": arn("states", "stateMachine:target-*"),
}


class Profile(ExitStack):
    def __init__(self, kind: str, name: str, directory: Path) -> None:
        super().__init__()
        self.kind = kind
        self.directory = directory
        try:
            if name == "targets":
                self.start_with_targets()
            else:
                self.start(Settings() if name in ("defaults", "load") else loopback_allowed())
        except BaseException:
            self.close()
            raise

    def start(self, settings: Settings) -> None:
        self.host = new_host(self.kind, self.directory, settings)
        self.host.start()
        self.callback(self.host.close)

    @property
    def aws(self) -> Aws:
        if isinstance(self.host, Stack):
            return Aws(self.host.info()["awsEndpoint"])
        return Aws(self.moto.url)

    def start_with_targets(self) -> None:
        self.tap = self.enter_context(Tap())
        self.mailbox = Mailbox()
        self.mailbox.server.start()
        self.callback(self.mailbox.server.stop)
        settings = loopback_allowed()
        settings.env["AWS_ENDPOINT_URL"] = self.tap.url
        if self.kind == "local":
            (self.directory / "moto").mkdir()
            self.moto = Moto(self.directory / "moto")
            self.moto.start()
            self.callback(self.moto.stop)
            settings.env |= {"WAITPOINT_SMTP_URL": self.mailbox.url, "WAITPOINT_MAIL_FROM": SENDER}
        else:
            settings.parameters |= GRANTS | {"MailFrom": SENDER, "SmtpSecretArn": arn("secretsmanager", "secret:smtp")}
        self.start(settings)
        self.tap.onward = Http(self.aws.endpoint)
        client("secretsmanager", self.aws.endpoint).create_secret(Name="smtp", SecretString=self.mailbox.url)


def loopback_allowed() -> Settings:
    return Settings(flags=["--allow-host", "127.0.0.1"], parameters={"AllowHosts": "127.0.0.1"})
