//! The answer to a batch of events, over HTTP or by direct invocation.

use serde::Serialize;
use waitpoint_engine::events::Published;
use waitpoint_engine::{Caller, Engine, Error};
use waitpoint_validation::event::NewEvent;
use waitpoint_validation::{Invalid, Json};

use crate::Problem;
use crate::reply::created_if;

#[derive(Serialize)]
pub struct Results {
    results: Vec<Entry>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Entry {
    Stored { status: u16, event: Json },
    Refused { status: u16, error: Json },
}

pub async fn publish_all(
    engine: &Engine,
    caller: &Caller,
    requests: Vec<Result<NewEvent, Invalid>>,
    request_id: &str,
) -> Results {
    let entry = |result: Result<Published, Error>| match result.map_err(Problem::from) {
        Ok(published) => Entry::Stored {
            status: created_if(published.repeat.is_none()).as_u16(),
            event: Json::of(&published.view()),
        },
        Err(problem) => {
            problem.log(request_id);
            Entry::Refused {
                status: problem.code.status().as_u16(),
                error: Json::of(&problem.document(request_id)),
            }
        }
    };
    let requests = requests.into_iter().map(|request| request.map_err(Error::from)).collect();
    Results { results: engine.publish_all(caller, requests).await.into_iter().map(entry).collect() }
}
