//! Who may do what.

use waitpoint_validation::account::Account;
use waitpoint_validation::action::Sink;
use waitpoint_validation::wait::NewWait;

use super::*;
use crate::access::Permission::*;
use crate::approvals::Approval;

fn narrow(name: &str) -> Caller {
    let allow = json!({"eventCodes": ["a"], "tasks": ["mine"], "targets": ["sqs:mine"]});
    caller(name, &json!({"role": "OPERATOR", "allow": allow}))
}

fn approval(rig: &Rig, by: &Caller, task: Option<&str>) -> Approval {
    rig.save::<Account>("listed", &json!({"role": "APPROVER"}));
    let asked = rig.engine.ask(by, request(&json!({"allowedOperatorIds": ["listed"]})));
    let mut approval = block_on(asked).unwrap().record;
    approval.body.task = task.map(|task| task.parse().unwrap());
    approval
}

#[test]
fn each_role_has_its_own_rights() {
    let rig = Rig::new();
    let wait = |letters| {
        let wait = rig.engine.register(&rig.admin, request(&json!({"sources": codes(letters)})));
        block_on(wait).unwrap().record
    };
    let (covered, wider, own) = (wait("a"), wait("ab"), "narrow".parse().unwrap());
    let callers = [
        rig.admin.clone(),
        caller("wide", &json!({"role": "OPERATOR"})),
        narrow("narrow"),
        caller("approver", &json!({"role": "APPROVER"})),
    ];
    for (permission, granted) in [
        (SignIn, "admin wide narrow approver"),
        (Operate, "admin wide narrow"),
        (Administer, "admin"),
        (SeeInsideRuns, "admin"),
        (UseCode("a"), "admin wide narrow"),
        (UseCode("b"), "admin wide"),
        (UseEveryCode, "admin wide"),
        (UseTask("mine"), "admin wide narrow"),
        (UseTask("other"), "admin wide"),
        (UseTarget("sqs:mine"), "admin narrow"),
        (UseTarget("sqs:other"), "admin"),
        (ReadWait(&covered), "admin wide narrow"),
        (ReadWait(&wider), "admin wide"),
        (Cancel { owner: Some(&own) }, "admin narrow"),
        (Cancel { owner: None }, "admin"),
    ] {
        let may: Vec<_> =
            callers.iter().filter(|it| it.may(permission)).map(|it| &*it.id).collect();
        assert_eq!(may.join(" "), granted, "{permission:?}");
    }
}

#[test]
fn an_approval_is_read_by_those_whom_it_concerns() {
    let rig = Rig::new();
    let approver = |name| caller(name, &json!({"role": "APPROVER"}));
    let readers =
        [narrow("asker"), narrow("listed"), narrow("other"), approver("listed"), approver("other")];
    for (task, expected) in [
        (None, [true, true, true, true, false]),
        (Some("mine"), [true, true, true, true, false]),
        (Some("other"), [true, true, false, true, false]),
    ] {
        let approval = approval(&rig, &readers[0], task);
        assert_eq!(
            readers.each_ref().map(|it| it.may(ReadApproval(&approval))),
            expected,
            "{task:?}"
        );
    }
}

#[test]
fn only_a_listed_and_enabled_account_that_can_approve_decides() {
    let rig = Rig::new();
    let approval = approval(&rig, &rig.admin, None);
    assert!(caller("listed", &json!({"role": "APPROVER"})).may(Decide(&approval)));
    for (barred, reason) in [
        (rig.admin.clone(), "is not listed"),
        (caller("listed", &json!({"role": "APPROVER", "enabled": false})), "is disabled"),
        (caller("listed", &json!({"role": "ADMIN"})), "does not have canApprove"),
    ] {
        assert!(barred.require(Decide(&approval)).unwrap_err().to_string().contains(reason));
    }
}

#[test]
fn an_action_or_a_sink_must_be_within_its_authors_rights() {
    let settings = Settings { reserved_targets: vec!["own".to_owned()], ..Settings::distributed() };
    let (operator, admin) = (narrow("narrow"), Caller::admin());
    for (author, action, allowed) in [
        (&operator, webhook("public"), true),
        (&admin, json!({"type": "webhook", "url": "http://127.0.0.1/"}), false),
        (&operator, json!({"type": "sink", "sink": "sqs:mine"}), true),
        (&operator, json!({"type": "sink", "sink": "sqs:other"}), false),
        (&admin, json!({"type": "sink", "sink": "sqs:other"}), true),
        (&admin, json!({"type": "sink", "sink": "sqs:own"}), false),
        (&operator, json!({"type": "runTask", "task": "mine"}), true),
        (&operator, json!({"type": "runTask", "task": "other"}), false),
        (&operator, json!({"type": "publish", "eventCode": "a"}), true),
        (&operator, json!({"type": "publish", "eventCode": "b"}), false),
        (&operator, json!({"type": "publish", "eventCode": "${event.summary}"}), true),
    ] {
        let wait: NewWait = request(&json!({"eventCode": "a", "notify": [action]}));
        assert_eq!(
            author.vet_actions(&settings, "notify", &wait.notify).is_ok(),
            allowed,
            "{action}"
        );
        if let Some(sink) = action["sink"].as_str() {
            let vetted = author.vet_sink(&settings, &sink.parse::<Sink>().unwrap());
            assert_eq!(vetted.is_ok(), allowed, "{sink}");
        }
    }
}

#[test]
fn a_task_lends_the_codes_that_it_names_and_not_those_that_its_input_chooses() {
    for (config, chosen, allowed) in [
        (json!({"eventCode": "b"}), "a", true),
        (json!({"eventCode": "refund.${input.code}"}), "b", true),
        (json!({"eventCode": "${input.code}"}), "a", true),
        (json!({"eventCode": "${input.code}"}), "b", false),
        (json!({"eventCode": "${input.code}.${input.code}"}), "a", false),
        (json!({"eventCode": "${file.name}"}), "a", false),
        (json!({"sources": [{"eventCode": "${input.code}"}]}), "b", false),
        (json!({"skipOn": "${input.code}"}), "a", false),
        (json!({"eventSource": "${input.code}"}), "a", false),
    ] {
        let vetted =
            narrow("narrow").vet_chosen_codes(&config, &json!({"input": {"code": chosen}}));
        assert_eq!(vetted.is_ok(), allowed, "{config} {chosen}");
    }
}

#[test]
fn a_definition_acts_with_an_admins_rights_in_its_requesters_name() {
    let author = crate::deliveries::Author::Definition("narrow".parse().unwrap());
    let acting = block_on(Rig::new().engine.act_for(&author)).unwrap();
    assert_eq!((&*acting.id, &*acting.via, acting.may(Administer)), ("narrow", "action", true));
}
