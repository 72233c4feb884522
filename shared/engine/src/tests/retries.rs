//! Listing deliveries, and which of them a retry takes.

use waitpoint_validation::action::DeliveryStatus;
use waitpoint_validation::list::DeliveryQuery;

use super::*;
use crate::deliveries::Delivery;
use crate::storage::Wake;

impl Rig {
    /// Makes deliveries that have failed once: for good if their path is `gone`.
    fn fail(&self, path: &str, tens: usize) {
        let wait =
            json!({"eventCode": "a", "lookbackSeconds": 60, "notify": vec![webhook(path); 10]});
        self.send("a1");
        (0..tens).for_each(|_| drop(self.register(&wait)));
        self.catch_up();
    }

    fn listed(&self, query: &str) -> Vec<Delivery> {
        let query = DeliveryQuery::from_query(&format!("limit=200&{query}")).unwrap();
        block_on(self.engine.deliveries(&self.admin, &query)).unwrap().items
    }

    fn retry_all(&self, asked: &Value) -> usize {
        block_on(self.engine.retry_deliveries(&self.admin, &request(asked))).unwrap().retried
    }
}

#[test]
fn a_list_by_status_reads_only_the_deliveries_that_have_it() {
    let rig = Rig::new();
    rig.fail("gone", 1);
    rig.fail("down", 2);
    let counts =
        ["", "status=DEAD", "status=PENDING", "status=DELIVERED"].map(|it| rig.listed(it).len());
    assert_eq!(counts, [30, 10, 20, 0]);
    rig.state()
        .items
        .values_mut()
        .for_each(|item| item.indexed[0].iter_mut().for_each(|place| place.partition.clear()));
    assert_eq!(["status=DEAD", "status=PENDING"].map(|it| rig.listed(it).len()), [10, 20]);
}

#[test]
fn a_retry_starts_a_new_round_unless_the_message_was_delivered() {
    let rig = Rig::new();
    rig.fail("gone", 1);
    let id = rig.listed("").remove(0).id;
    let retry = || block_on(rig.engine.retry_delivery(&rig.admin, &id));
    assert_eq!(retry().unwrap().status, DeliveryStatus::Pending);
    rig.catch_up();
    let mut stored = block_on(rig.engine.find::<Delivery>(&id)).unwrap();
    assert_eq!((stored.status, stored.attempts), (DeliveryStatus::Dead, 2));
    stored.status = DeliveryStatus::Delivered;
    block_on(rig.engine.replace(&mut stored, Wake::No)).unwrap();
    assert!(retry().unwrap_err().to_string().contains("already been DELIVERED"));
}

#[test]
fn a_bulk_retry_takes_each_delivery_of_its_status_and_period_once() {
    for (path, status) in [("gone", "DEAD"), ("down", "PENDING")] {
        let rig = Rig::new();
        rig.fail(path, 1);
        let since = rig.engine.now().to_string();
        rig.fail(path, 6);
        assert_eq!(rig.retry_all(&json!({"status": status, "since": since})), 60, "{status}");
        assert_eq!(rig.retry_all(&json!({"status": status, "until": since})), 10, "{status}");
    }
}
