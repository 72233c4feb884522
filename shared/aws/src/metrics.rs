//! The status figures as CloudWatch metrics. A log line in the embedded format needs no call and no permission.

use serde_json::{Value, json};
use waitpoint_engine::{Caller, Engine, Result};

pub(crate) async fn report(engine: &Engine) -> Result<()> {
    let figures = engine
        .status(&Caller::admin())
        .await?
        .figures()
        .map(|(name, value)| (pascal_case(name), value));
    let unit = |name: &str| if name.ends_with("Seconds") { "Seconds" } else { "Count" };
    let metrics: Value =
        figures.iter().map(|(name, _)| json!({"Name": name, "Unit": unit(name)})).collect();
    let directive =
        json!({"Namespace": "Waitpoint", "Dimensions": [["FunctionName"]], "Metrics": metrics});
    let mut line = json!({
        "_aws": {"Timestamp": engine.now().0 / 1000, "CloudWatchMetrics": [directive]},
        "FunctionName": std::env::var("AWS_LAMBDA_FUNCTION_NAME").unwrap_or_default(),
    });
    figures.into_iter().for_each(|(name, value)| line[name] = value.into());
    println!("{line}");
    Ok(())
}

fn pascal_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
