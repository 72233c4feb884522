use async_trait::async_trait;
use futures::{StreamExt, stream};
use serde_json::json;
use waitpoint_engine::ports::{Entry, Found, Lister, Listing, Selection, Version};
use waitpoint_validation::probe::Location;

use super::world::{World, id};
use super::{failures, sample};
use crate::fixtures::TestClock;

const PATH: &str = "/in/sales_20270102.csv";

/// A bucket that holds the sample notification's object.
pub struct OneObject;

#[async_trait]
impl Lister for OneObject {
    async fn vet(&self, _: &Location) -> Result<(), String> {
        Ok(())
    }

    fn list(&self, _: &Location, _: Selection) -> Listing {
        let at = TestClock::START;
        let found = Found::File(Version { size: 4, modified: at, changed: at, etag: None });
        stream::iter([Ok(vec![Entry { path: PATH.to_owned(), found }])]).boxed()
    }
}

async fn world_with_task() -> World {
    let world = World::new();
    world.http("PUT", "/v1/file-resources/inbox", json!({"kind": "S3", "bucket": "uploads"})).await;
    let config = json!({"action": "PROBE_FILE", "fileResourceId": "inbox", "filePath": "in", "eventCode": "landed"});
    world.http("PUT", "/v1/tasks/scan-inbox", json!({"config": config})).await;
    world.http("POST", "/v1/tasks/scan-inbox/publish", json!({})).await;
    world
}

async fn fire(world: &World, probes: &[String]) {
    for probe in probes {
        let batch = sample("file-probe/sqs.json").replace("probe_sample", probe);
        assert_eq!(failures(&world.invoke("file-probe", &batch).await), [""; 0]);
    }
}

#[tokio::test]
async fn a_notification_gives_its_event_once_the_object_is_stable_and_a_scan_no_second() {
    let world = world_with_task().await;
    let notice = sample("file-probe/object-created.json");
    for other in [notice.replace("uploads", "payroll"), notice.replace("in/", "in2/")] {
        assert_eq!(world.invoke("file-probe", &other).await, json!({"probes": 0}));
    }
    for _ in 0..2 {
        assert_eq!(world.invoke("file-probe", &notice).await, json!({"probes": 1}));
    }
    let probes = world.due("probe_").await;
    fire(&world, &probes).await;
    assert!(world.events().await.is_empty());
    world.clock.advance(30);
    fire(&world, &probes).await;

    let run = world.invoke("file-probe", &sample("file-probe/task.json")).await;
    fire(&world, &world.due("probe_").await).await;
    let output = world.get(&format!("/v1/runs/{}", id(&run))).await["output"].take();
    assert_eq!(output, json!({"scannedEntries": 1, "createdEvents": 0, "stoppedBy": null}));
    let [event] = &world.events().await[..] else { panic!("there is not exactly one event") };
    assert_eq!(event["payload"]["path"], PATH);
}

#[tokio::test]
async fn anything_else_is_refused() {
    let world = world_with_task().await;
    for payload in
        ["{}", r#"{"tsak":"scan-inbox"}"#, r#"{"source":"aws.s3"}"#, &sample("api/http.json")]
    {
        assert_eq!(world.refusal("file-probe", payload).await.0, "Waitpoint.InvalidRequest");
    }
}
