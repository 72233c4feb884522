use serde_json::{Value, json};

use super::world::World;
use super::{failures, parsed, sample, sqs_batch};
use crate::fixtures::invocation;

fn column(events: &[Value], field: &str) -> Vec<Value> {
    events.iter().map(|event| event[field].clone()).collect()
}

fn bus_event(detail_type: &str, detail: &str) -> String {
    format!(r#"{{"id":"e1","source":"shop","detail-type":"{detail_type}","detail":{detail}}}"#)
}

#[tokio::test]
async fn each_sample_of_one_event_stores_it() {
    for (name, by, key) in [
        ("publish/http.json", "admin", None),
        ("publish/direct.json", "aws", None),
        ("publish/cloud-event.json", "aws", Some("/orders A-1001")),
        ("publish/eventbridge.json", "aws", Some("0b7e6c1d-3f52-4c8e-8a11-000000000001")),
    ] {
        let world = World::new();
        let answer = world.invoke("publish", &sample(name)).await;
        let [event] = &world.events().await[..] else { panic!("{name} stores one event") };
        assert_eq!(&answer["body"].as_str().map(parsed).unwrap_or(answer), event);
        let fields = ["eventCode", "businessKey", "payload", "publishedBy", "idempotencyKey"];
        let expected = json!(["docs.order.ready", "order-001", {"rows": 3}, by, key]);
        assert_eq!(json!(fields.map(|field| &event[field])), expected, "{name}");
    }
}

#[tokio::test]
async fn a_direct_batch_is_answered_as_over_http() {
    let world = World::new();
    let mut batch = parsed(&sample("publish/direct-batch.json"));
    batch["events"][0]["idempotencyKey"] = "once".into();
    let repeat = batch["events"][0].clone();
    batch["events"].as_array_mut().unwrap().extend([json!({"eventCod": "a"}), repeat]);
    let direct = world.invoke("publish", &batch.to_string()).await;
    assert_eq!(column(direct["results"].as_array().unwrap(), "status"), [201, 201, 400, 200]);
    assert_eq!(column(&world.events().await, "businessKey"), ["order-001", "order-002"]);

    let mut http = world.http("POST", "/v1/events/batch", batch).await;
    http["results"][2]["error"]["requestId"] = "request-1".into();
    assert_eq!(
        direct["results"].as_array().unwrap()[2..],
        http["results"].as_array().unwrap()[2..]
    );
}

#[tokio::test]
async fn a_foreign_bus_event_is_translated_and_stored_once() {
    let (world, sample) = (World::new(), sample("publish/eventbridge-foreign.json"));
    let event = world.invoke("publish", &sample).await;
    assert_eq!(
        ["eventCode", "sourceType", "sourceName", "occurredAt"].map(|field| &event[field]),
        ["Object.Created", "eventbridge", "aws.s3", "2027-01-02T09:30:00"]
    );
    assert_eq!(event["payload"], parsed(&sample)["detail"]);
    assert_eq!(world.invoke("publish", &sample).await["duplicate"], true);
    let odd = world.invoke("publish", &bus_event("orders/paid (é) v_1:a-b", "{}")).await;
    assert_eq!(odd["eventCode"], "orders.paid.---.v_1:a-b");
}

#[tokio::test]
async fn a_batch_that_comes_again_stores_nothing_new() {
    let (world, sample) = (World::new(), sample("publish/sqs.json"));
    // SNS and EventBridge can each send one event as two messages.
    for batch in [&sample, &sample, &sample.replace("9c55-000000000002", "other")] {
        assert_eq!(failures(&world.invoke("publish", batch).await), [""; 0]);
    }
    let events = world.events().await;
    assert_eq!(column(&events, "businessKey"), ["order-001", "order-002", "order-003"]);
    assert_eq!(
        column(&events, "idempotencyKey"),
        [
            "5f0c1a52-7d1e-4b0a-9c55-000000000001",
            "0b7e6c1d-3f52-4c8e-8a11-000000000003",
            "9d2b4e70-66aa-5f3b-b1c4-000000000001"
        ]
    );
}

#[tokio::test]
async fn a_bad_message_fails_alone_unless_the_queue_is_fifo() {
    let bodies = [
        r#"{"eventCode":"a","idempotencyKey":"own"}"#,
        "not JSON",
        r#"{"events":[{"eventCode":"b"},{"eventCode":"b"}]}"#,
        r#"{"events":[{"eventCode":"c"},{"eventCod":"c"}]}"#,
        &sample("publish/http.json"),
    ];
    for (queue, failed, stored) in [
        ("ingest", &["m1", "m3", "m4"][..], &["own", "m2:0", "m2:1"][..]),
        ("ingest.fifo", &["m1", "m2", "m3", "m4"], &["own"]),
    ] {
        let world = World::new();
        assert_eq!(failures(&world.invoke("publish", &sqs_batch(queue, &bodies)).await), failed);
        assert_eq!(column(&world.events().await, "idempotencyKey"), stored);
    }
}

#[tokio::test]
async fn a_payload_keeps_its_digits_and_its_order_on_every_way_in() {
    let payload = r#"{"z":1.50E3,"a":[123456789012345678901234567890,1e999,-0.10]}"#;
    let request = format!(r#"{{"eventCode":"a","payload":{payload}}}"#);
    let notification = json!({"TopicArn": "t", "MessageId": "n1", "Message": request}).to_string();
    for way in [
        request.clone(),
        format!(r#"{{"events":[{request}]}}"#),
        bus_event("a", &request),
        bus_event("a", payload),
        sqs_batch("ingest", &[&request]),
        sqs_batch("ingest", &[&notification]),
    ] {
        let world = World::new();
        let answer = world.run("publish", &invocation(&way)).await.unwrap();
        assert!(answer.contains(payload) || way.contains("Records"), "{answer}");
        let list = super::world::http_event("GET", "/v1/events").to_string();
        let stored = world.invoke("api", &list).await;
        assert!(stored["body"].as_str().unwrap().contains(payload), "{stored}");
    }
}

#[tokio::test]
async fn bad_input_is_refused_by_the_name_of_its_field() {
    let world = World::new();
    for (payload, named) in [
        (r#"{"eventCode":"a","businesKey":"k"}"#, "the nearest is businessKey"),
        (r#"{"eventCode":"a","eventCode":"b"}"#, "eventCode"),
        (r#"{"eventCode":"a","events":[{"eventCode":"a"}]}"#, "eventCode is not a known field"),
        (r#"{"Records":[{"EventSource":"aws:sns"}]}"#, "Records is not a known field"),
        (r#"{"Records":[{"eventSource":"aws:sqs"}]}"#, "not an SQS batch"),
        (r#"{"rawPath":"/v1/events","requestContext":{}}"#, "not an HTTP API event"),
        ("null", "must be a JSON object"),
        (&bus_event("a", r#"{"eventCode":"a","businesKey":"k"}"#), "detail.businesKey"),
        (&bus_event("conductor message", "{}"), "detail-type may not begin"),
        (&bus_event("a", &json!({"a": "x".repeat(20_000)}).to_string()), "detail is 20008 bytes"),
    ] {
        let (kind, message) = world.refusal("publish", payload).await;
        assert!(kind == "Waitpoint.InvalidRequest" && message.contains(named), "{message}");
    }
    assert_eq!(world.events().await, [0; 0]);
}

#[tokio::test]
async fn errors_have_names_that_a_state_machine_can_catch() {
    let world = World::new();
    let kind = async |payload: Value| world.refusal("publish", &payload.to_string()).await.0;
    world.invoke("publish", r#"{"eventCode":"a","idempotencyKey":"k"}"#).await;
    let changed = json!({"eventCode": "a", "idempotencyKey": "k", "summary": "other"});
    assert_eq!(kind(changed).await, "Waitpoint.Conflict");

    let only_a = json!({"role": "OPERATOR", "allow": {"eventCodes": ["a"]}});
    world.http("PUT", "/v1/accounts/aws", only_a).await;
    assert_eq!(kind(json!({"eventCode": "b"})).await, "Waitpoint.Forbidden");
    let queued = world.invoke("publish", &sqs_batch("ingest", &[r#"{"eventCode":"b"}"#])).await;
    assert_eq!(failures(&queued), ["m0"]);

    world.outside.failing.lock().push("evt_".to_owned());
    assert_eq!(kind(json!({"eventCode": "a"})).await, "Waitpoint.Unavailable");
}
