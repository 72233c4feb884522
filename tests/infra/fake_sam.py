"""Stands in for the SAM CLI. Its AWS account is the JSON file that FAKE_SAM_STATE names."""

import json
import os
import signal
import sys
from pathlib import Path

file = Path(os.environ["FAKE_SAM_STATE"])
state = json.loads(file.read_text())
arguments = sys.argv[1:]
command = arguments[0]
state["calls"].append(arguments)
state["region"] = os.environ.get("AWS_DEFAULT_REGION")
file.write_text(json.dumps(state))

if command in state["errors"]:
    sys.exit(f"Error: {state['errors'][command]}")
if command == "list":
    if not state["stack"]:
        sys.exit(f"Error: {state['absent']}")
    outputs = {"ApiUrl": "https://api.example", "Architecture": state["stack"]["Architecture"]}
    print(json.dumps([{"OutputKey": key, "OutputValue": value} for key, value in outputs.items()]))
if command == "deploy":
    overrides = [it.split("=", 1) for it in arguments[arguments.index("--parameter-overrides") + 1 :]]
    state["stack"] |= {name: value.strip('"') for name, value in overrides}
    file.write_text(json.dumps(state))
    if state["killCaller"]:
        os.kill(os.getppid(), signal.SIGKILL)
