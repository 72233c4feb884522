//! dynoxide, a stand-in for DynamoDB, on loopback and with one empty table.

use std::net::{Ipv4Addr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use waitpoint_aws::{DynamoStore, wakings};
use waitpoint_engine::ports::Change;

use crate::fixtures::{TABLE, invocation, sdk_config};

/// dynoxide wants the header to be well formed, and checks no signature.
const AUTHORIZATION: &str = "AWS4-HMAC-SHA256 \
    Credential=test/20270102/us-east-1/dynamodb/aws4_request, SignedHeaders=host, Signature=0";

pub struct Dynoxide {
    process: Child,
    url: String,
    http: reqwest::Client,
}

impl Dynoxide {
    pub async fn start() -> Self {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
        let process = Command::new("dynoxide")
            .args(["--host", "127.0.0.1", "--port", &address.port().to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("dynoxide is not on PATH; tests/run installs it and puts it there");
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let mut server = Self { process, url: format!("http://{address}"), http };
        while tokio::net::TcpStream::connect(address).await.is_err() {
            assert_eq!(server.process.try_wait().unwrap(), None, "dynoxide ended at its start");
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        server.call("DynamoDB_20120810.CreateTable", table()).await;
        server
    }

    pub fn store(&self) -> DynamoStore {
        DynamoStore::new(&sdk_config(&self.url), TABLE.to_owned())
    }

    /// The table's stream, read as `wait-resume` reads it.
    pub async fn feed(&self) -> Vec<Change> {
        let streams = async |operation, request| {
            self.call(&format!("DynamoDBStreams_20120810.{operation}"), request).await
        };
        let listed = streams("ListStreams", json!({"TableName": TABLE})).await;
        let arn = &listed["Streams"][0]["StreamArn"];
        let described = streams("DescribeStream", json!({"StreamArn": arn})).await;
        let shard = &described["StreamDescription"]["Shards"][0]["ShardId"];
        let start =
            json!({"StreamArn": arn, "ShardId": shard, "ShardIteratorType": "TRIM_HORIZON"});
        let batch = streams("GetRecords", streams("GetShardIterator", start).await).await;
        let changes = wakings(&invocation(&batch.to_string())).unwrap();
        changes.into_iter().map(|waking| waking.change).collect()
    }

    async fn call(&self, target: &str, request: Value) -> Value {
        let request = (self.http.post(&self.url).body(request.to_string()))
            .header("authorization", AUTHORIZATION)
            .header("content-type", "application/x-amz-json-1.0")
            .header("x-amz-date", "20270102T093000Z")
            .header("x-amz-target", target);
        let response = request.send().await.unwrap();
        let (status, body) = (response.status(), response.text().await.unwrap());
        assert!(status.is_success(), "{target}: {body}");
        serde_json::from_str(&body).unwrap()
    }
}

impl Drop for Dynoxide {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

fn table() -> Value {
    let schema = |partition, sort| {
        [(partition, "HASH"), (sort, "RANGE")]
            .map(|(name, role): (&str, _)| json!({"AttributeName": name, "KeyType": role}))
    };
    let index = |(name, partition, sort): (&str, _, _)| {
        json!({
            "IndexName": name,
            "KeySchema": schema(partition, sort),
            "Projection": {"ProjectionType": "KEYS_ONLY"},
        })
    };
    let indexes = [("list", "lp", "ls"), ("state", "sp", "ss"), ("key", "kp", "ks")].map(index);
    let attributes = ["pk", "sk", "lp", "ls", "sp", "ss", "kp", "ks"]
        .map(|name| json!({"AttributeName": name, "AttributeType": "S"}));
    json!({
        "TableName": TABLE,
        "BillingMode": "PAY_PER_REQUEST",
        "AttributeDefinitions": attributes,
        "KeySchema": schema("pk", "sk"),
        "GlobalSecondaryIndexes": indexes,
        "StreamSpecification": {"StreamEnabled": true, "StreamViewType": "NEW_IMAGE"},
    })
}
