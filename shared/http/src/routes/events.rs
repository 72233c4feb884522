use serde::Serialize;
use waitpoint_engine::Error;
use waitpoint_engine::hooks::Incoming;
use waitpoint_validation::event::Batch;
use waitpoint_validation::{Json, cloud_event};

use crate::reply::{Reply, created_if, json, ok};
use crate::{Call, Problem};

pub async fn publish(call: Call<'_>) -> Reply {
    call.no_query()?;
    let request = cloud_event::publication(|name| call.header(name), &call.body)?;
    let published = call.engine.publish(call.caller(), request).await?;
    Ok(json(created_if(published.repeat.is_none()), &published.view()))
}

pub async fn publish_batch(call: Call<'_>) -> Reply {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Entry {
        Stored { status: u16, event: Json },
        Refused { status: u16, error: Json },
    }
    #[derive(Serialize)]
    struct Results {
        results: Vec<Entry>,
    }
    let Batch(requests) = call.json()?;
    let requests = requests.into_iter().map(|request| request.map_err(Error::from)).collect();
    let results = call.engine.publish_all(call.caller(), requests).await.into_iter().map(
        |result| match result {
            Ok(published) => Entry::Stored {
                status: created_if(published.repeat.is_none()).as_u16(),
                event: Json::of(&published.view()),
            },
            Err(error) => {
                let problem = Problem::from(error);
                problem.log(call.request_id);
                Entry::Refused {
                    status: problem.code.status().as_u16(),
                    error: Json::of(&problem.document(call.request_id)),
                }
            }
        },
    );
    ok(&Results { results: results.collect() })
}

/// The query is left alone: it belongs to the sender, who may add anything.
pub async fn receive_hook(call: Call<'_>) -> Reply {
    let headers = call
        .head
        .headers
        .iter()
        .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let request = Incoming { headers: headers.collect(), body: &call.body };
    ok(&call.engine.receive_hook(call.name(), &request).await?.view())
}

pub async fn read(call: Call<'_>) -> Reply {
    call.no_query()?;
    ok(&call.engine.event(call.caller(), call.name()).await?.view())
}

pub async fn list(call: Call<'_>) -> Reply {
    ok(&call
        .engine
        .events(call.caller(), &call.query()?)
        .await?
        .map(|event| Json::of(&event.view())))
}

pub async fn held(call: Call<'_>) -> Reply {
    ok(&call.engine.held_events(call.caller(), call.name(), &call.query()?).await?)
}
