"""Runs the scripts under infra/ against the fake SAM CLI."""

import json
import shlex
import subprocess
import sys

from samcli.cli.types import CfnParameterOverridesType
from samcli.commands.list.exceptions import StackDoesNotExistInRegionError

from .harness import HERE, ROOT


class Account:
    def __init__(self, folder):
        self.folder = folder
        self.tools = folder / "bin"
        self.tools.mkdir()
        # A link to the interpreter would lose its virtual environment.
        (self.tools / "python3").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        (self.tools / "python3").chmod(0o755)
        for tool in ("sam", "cargo", "cargo-lambda"):
            (self.tools / tool).write_text(f"#!{sys.executable} -S\n{(HERE / 'fake_sam.py').read_text()}")
            (self.tools / tool).chmod(0o755)
        absent = StackDoesNotExistInRegionError("waitpoint", "us-east-1").message
        self.state = {"stack": {}, "calls": [], "errors": {}, "absent": absent, "killCaller": False}
        self.environment = {"PATH": str(self.tools), "HOME": str(folder)}

    def deploy(self, *arguments):
        return self.run("infra/deploy", *arguments)

    def run(self, script, *arguments):
        file = self.folder / "state.json"
        file.write_text(json.dumps(self.state | {"calls": []}))
        environment = self.environment | {"FAKE_SAM_STATE": str(file)}
        result = subprocess.run([ROOT / script, *arguments], env=environment, capture_output=True, text=True)
        self.state = json.loads(file.read_text())
        assert "Traceback" not in result.stderr
        return result

    def commands(self):
        return [call[0] for call in self.state["calls"]]

    def overrides(self, command):
        [call] = [call for call in self.state["calls"] if call[0] == command]
        return CfnParameterOverridesType().convert(tuple(call[call.index("--parameter-overrides") + 1 :]), None, None)

    def key_files(self):
        return list(self.folder.glob(".local/state/waitpoint/deployments/*.key"))
