"""Runs CDK apps offline, and evaluates the templates that they make."""

import json
import os
import re
import subprocess

from awsstack.template import Template

from .harness import ROOT

PACKAGE = ROOT / "infra/cdk"
# Stands in for Cargo Lambda: a function's code is the folder and the arguments that it was built with.
FAKE_CARGO = """#!/bin/sh
[ "$2" = --version ] || echo "$PWD $*" >"$4/bootstrap"
"""


def run(folder, *command, cwd=PACKAGE, **variables):
    """Runs Node.js or npm, with its scratch files and a fake `cargo` in `folder`."""
    (folder / "cargo").write_text(FAKE_CARGO)
    (folder / "cargo").chmod(0o755)
    variables |= {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}", "TMPDIR": str(folder)}
    result = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Symbolic(Template):
    """Evaluates a template's text, leaving each reference to a resource as `<LogicalId.Attribute>`."""

    def __init__(self, folder, text, parameters):
        # The CDK wraps a construct's id in its scope's and a hash.
        source = json.loads(re.sub(r'"Waitpoint(\w+)[0-9A-F]{8}"', r'"\1"', text))
        (folder / "template.json").write_text(json.dumps(source | {"Rules": {}}))
        super().__init__(folder / "template.json", parameters, "", "")

    def attribute(self, logical_id, name):
        assert logical_id in self.resources, logical_id
        return f"<{logical_id}.{name}>"
