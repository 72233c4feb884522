"""The example in docs/cdk.md, built on the packed package and run in moto's Step Functions."""

import json
from pathlib import Path

import pytest

from infra.cdk import PACKAGE, Symbolic, run
from support.common import DAY, ROOT, has
from support.pages import blocks

pytestmark = [pytest.mark.hosts("stack"), pytest.mark.profile("targets")]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """A user's CDK app, once it has been synthesised into out/."""
    app = tmp_path_factory.mktemp("app")
    run(app, "npm", "pack", "--pack-destination", app)
    (app / "node_modules").mkdir()
    run(app, "tar", "-xf", *app.glob("*.tgz"), cwd=app / "node_modules")
    (app / "node_modules/package").rename(app / "node_modules/waitpoint-cdk")
    for name in ("aws-cdk-lib", "constructs", "cargo-lambda-cdk", "@types"):
        (app / "node_modules" / name).symlink_to(PACKAGE / "node_modules" / name)
    (app / "waitpoint").symlink_to(ROOT)
    (app / "app.mts").write_text(*blocks("cdk.md", "ts"))
    run(
        app, PACKAGE / "node_modules/.bin/tsc", "--strict", "--skipLibCheck", "--module", "nodenext", "app.mts", cwd=app
    )
    run(app, "node", "app.mjs", cwd=app, CDK_OUTDIR="out", ADMIN_KEY_SHA256="ab" * 32)
    return app


def test_each_function_is_built_alone_from_the_folder_that_docker_would_be_given(app, kind):
    builds = [file.read_text().split() for file in app.glob("out/asset.*/bootstrap")]
    assert {Path(words[0]).resolve() for words in builds} == {ROOT}
    assert {(words[words.index("--package") + 1], words[words.index("--bin") + 1]) for words in builds} == {
        (f"waitpoint-{crate.name}", crate.name) for crate in ROOT.glob("functions/*")
    }


def test_an_order_waits_for_its_payment_and_then_for_approval(app, host, api, aws):
    template = Symbolic(app, (app / "out/shop.template.json").read_text(), {})
    [(_, properties)] = template.of_type("AWS::StepFunctions::StateMachine")
    definition = properties["DefinitionString"].replace("<ApiFunction.Arn>", host.info()["outputs"]["ApiFunctionArn"])
    machine = aws.state_machine(json.loads(definition))
    manager = api.account("APPROVER", "release-manager")

    def order(name, decision):
        api.publish("order.paid", businessKey=name, payload={"amount": 4200})
        execution = aws.execute(machine, {"orderId": name})
        [approval] = manager.listed("/v1/approvals", 1, status="WAITING")
        has(approval, summary=f"Ship {name}?", businessKey=name)
        manager.decide(approval, decision).expect(200)
        return aws.ended(execution)

    assert json.loads(order("cdk-1", "APPROVE")["output"]) == {"orderId": "cdk-1", "payment": {"amount": 4200}}
    has(order("cdk-2", "REJECT"), status="FAILED", error="Waitpoint.Rejected")

    unpaid = aws.execute(machine, {"orderId": "cdk-3"})
    api.listed("/v1/waits", 1, businessKey="cdk-3")
    host.clock.advance(3 * DAY + 1)
    has(aws.ended(unpaid), status="FAILED", error="Unpaid")
