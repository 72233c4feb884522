use crate::Call;
use crate::reply::{Reply, ok};

pub async fn timeline(call: Call<'_>) -> Reply {
    ok(&call.engine.timeline(call.caller(), &call.query()?).await?)
}

pub async fn status(call: Call<'_>) -> Reply {
    call.no_query()?;
    ok(&call.engine.status(call.caller()).await?)
}

pub async fn audit(call: Call<'_>) -> Reply {
    ok(&call.engine.audit(call.caller(), &call.query()?).await?.map(|entry| entry.view()))
}
