"""The OpenAPI file, as generators and a fuzzer read it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import finish, variables_of
from support.common import ROOT, TOOLS
from support.hosts import clean_environment
from support.pages import blocks

CLIENTS = TOOLS / "clients/bin"


@pytest.mark.hosts("local", "stack")
def test_the_committed_file_is_served_without_a_key(host):
    assert host.anonymous.get("/openapi.json").expect(200) == json.loads((ROOT / "docs/openapi.json").read_text())


@pytest.mark.hosts("local", "stack")
@pytest.mark.parametrize(("language", "file"), [("python", "order.py"), ("ts", "order.mts")])
def test_a_generated_client_runs_the_main_job(api, terminal, tmp_path, monkeypatch, language, file):
    monkeypatch.chdir(tmp_path)
    Path("node_modules").symlink_to(ROOT / "tests/clients/node_modules")
    Path(file).write_text(*blocks("clients.md", language))
    [script] = [it for it in blocks("clients.md", "sh") if file in it]
    variables = variables_of(api) | {"PATH": f"{CLIENTS}{os.pathsep}{os.environ['PATH']}", "npm_config_offline": "true"}
    out, err = finish(terminal.spawn(["sh", "-euc", script], variables))
    assert out.endswith("\nRESUMED 4200\n")
    # The Python generator leaves out what it cannot read, with only a warning.
    assert "warning" not in (out + err).lower()


@pytest.mark.local
def test_generated_requests_get_no_5xx_and_no_answer_outside_the_schema(tmp_path):
    report = tmp_path / "report.json"
    command = ["unshare", "--map-root-user", "--net", sys.executable, "-m", "support.fuzz", tmp_path]
    command += [CLIENTS / "schemathesis", "--report-json-path", report]
    result = subprocess.run(command, cwd=ROOT / "tests/e2e", env=clean_environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    # A run in which everything is refused would pass too, and check only the shape of refusals.
    rates = json.loads(report.read_text())["valid_rates"]
    refused = [name for name, phases in rates.items() if not any(it["accepted"] for it in phases.values())]
    assert len(refused) < len(rates) / 10, refused
