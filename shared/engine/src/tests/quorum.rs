//! Who counts in an approval, and what each vote does.

use waitpoint_validation::account::Account;

use super::*;

fn with_approvers() -> Rig {
    let rig = Rig::new();
    for name in ["a", "b", "c"] {
        rig.save::<Account>(name, &json!({"role": "OPERATOR", "canApprove": true}));
    }
    rig
}

impl Rig {
    fn caller(&self, account: &str) -> Caller {
        block_on(self.engine.act_as(account, "test")).unwrap()
    }

    /// `a` asks all three, unless `settings` says otherwise.
    fn ask(&self, mut settings: Value) -> Result<Value, String> {
        let listed = settings.as_object_mut().unwrap().entry("allowedOperatorIds");
        listed.or_insert(json!(["a", "b", "c"]));
        let asked = block_on(self.engine.ask(&self.caller("a"), request(&settings)));
        asked.map(|approval| to_value(&approval)).map_err(|error| error.to_string())
    }

    /// A vote is an account and then `+` or `-`. Gives the status afterwards, or the refusal.
    fn vote(&self, approval: &Value, vote: &str) -> String {
        let decision = json!({"decision": if vote.ends_with('+') { "APPROVE" } else { "REJECT" }});
        let (caller, vote) = (self.caller(&vote[..1]), request(&decision));
        let decided = block_on(self.engine.decide_approval(&caller, id(approval), &vote));
        decided.map_or_else(|error| error.to_string(), |shown| shown.record.status.to_string())
    }
}

#[test]
fn the_last_vote_is_answered_as_the_quorum_says() {
    for (approvals, rejections, excludes, votes, expected) in [
        (1, 1, false, "a+", "APPROVED"),
        (1, 1, false, "a-", "REJECTED"),
        (2, 2, false, "a+ b-", "WAITING"),
        (2, 2, false, "a+ a+", "WAITING"),
        (2, 2, false, "a+ b- c+", "APPROVED"),
        (1, 2, false, "a- b-", "REJECTED"),
        (1, 3, false, "a- b-", "WAITING"),
        (2, 3, false, "a- b-", "REJECTED"),
        (3, 3, false, "a-", "REJECTED"),
        (2, 2, true, "b-", "REJECTED"),
        (1, 1, true, "a+", "the account a asked for this approval"),
        (1, 1, false, "a+ a+", "APPROVED"),
        (2, 2, false, "a+ a-", "a has already voted APPROVE"),
        (1, 1, false, "a+ b+", "the approval has already ended as APPROVED"),
    ] {
        let rig = with_approvers();
        let approval = rig.ask(json!({
            "requiredApprovals": approvals, "requiredRejections": rejections, "excludeRequester": excludes,
        }));
        let answers = votes.split(' ').map(|vote| rig.vote(approval.as_ref().unwrap(), vote));
        let last = answers.collect::<Vec<_>>().pop().unwrap();
        assert!(last.starts_with(expected), "{approvals} and {rejections}, {votes}: {last}");
    }
}

#[test]
fn an_approval_that_could_never_be_given_is_refused() {
    let rig = with_approvers();
    rig.save::<Account>("off", &json!({"role": "APPROVER", "enabled": false}));
    rig.save::<Account>("plain", &json!({"role": "OPERATOR"}));
    for (settings, reason) in [
        (json!({"allowedOperatorIds": ["b", "nobody"]}), "nobody, which is not an account"),
        (json!({"allowedOperatorIds": ["off"]}), "off, which is disabled"),
        (json!({"allowedOperatorIds": ["plain"]}), "plain, which does not have canApprove"),
        (
            json!({"requiredApprovals": 2, "excludeRequester": true, "onBehalfOf": ["C"]}),
            "only 1 of allowedOperatorIds can decide, since excludeRequester bars a, c",
        ),
    ] {
        let refusal = rig.ask(settings).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert!(rig.ask(json!({"requiredApprovals": 3, "onBehalfOf": ["c"]})).is_ok());
}
