//! Runs event handlers' JavaScript conditions in QuickJS.
//!
//! Each run gets an engine and a thread of its own, so it shares nothing with the next and holds up
//! no request. The engine has the language's built-ins and nothing else: no files, network,
//! environment, timers or modules.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rquickjs::context::EvalOptions;
use rquickjs::{CatchResultExt, CaughtError, Coerced, Context, Ctx, Runtime};
use serde_json::Value;
use tokio::sync::{Semaphore, oneshot};
use waitpoint_engine::ports::Scripts;
use waitpoint_engine::{Error, Result};
use waitpoint_validation::Json;

const TIME: Duration = Duration::from_secs(1);
/// A few built-ins cannot be interrupted. The caller stops waiting for one after this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(4);
const MEMORY_BYTES: usize = 32 * 1024 * 1024;
const STACK_BYTES: usize = 1024 * 1024;
const RUNNING_AT_ONCE: usize = 4;
const MESSAGE_CHARS: usize = 300;

pub struct QuickJs {
    turns: Arc<Semaphore>,
}

impl Default for QuickJs {
    fn default() -> Self {
        Self { turns: Arc::new(Semaphore::new(RUNNING_AT_ONCE)) }
    }
}

enum Fault {
    /// What was thrown, as text.
    Threw(String),
    TooSlow,
}

impl Fault {
    fn is(&self, name: &str) -> bool {
        matches!(self, Self::Threw(what) if what.starts_with(name))
    }

    fn reason(self) -> String {
        match self {
            Self::Threw(what) => format!("threw {what:.MESSAGE_CHARS$}"),
            Self::TooSlow => format!("ran for over {} second", TIME.as_secs()),
        }
    }
}

#[async_trait]
impl Scripts for QuickJs {
    async fn check(&self, source: &str) -> Result<Result<(), String>> {
        // All of it is compiled and none of it runs, so a SyntaxError cannot be `JSON.parse`'s.
        let compiled = self.run(format!("throw 0; {source}"), "{}").await?;
        if let Some(fault) = compiled.err().filter(|fault| fault.is("SyntaxError")) {
            return Ok(Err(format!("is not JavaScript: compiling it {}", fault.reason())));
        }
        // Any other fault may be for want of a payload. An unknown name, such as `True`, is not.
        let tried = self.run(source.to_owned(), "{}").await?;
        Ok(tried.err().filter(|fault| fault.is("ReferenceError")).map_or(Ok(()), |fault| {
            Err(format!("{}; the payload is $, as in $.status == 'PAID'", fault.reason()))
        }))
    }

    async fn evaluate(&self, source: &str, payload: &Json) -> Result<Result<Value, String>> {
        Ok(self.run(source.to_owned(), payload.text()).await?.map_err(Fault::reason))
    }
}

impl QuickJs {
    async fn run(&self, source: String, payload: &str) -> Result<Result<Value, Fault>> {
        let failed = |error: &dyn std::fmt::Display| {
            Error::Unavailable(format!("a condition could not be run: {error}"))
        };
        let turn = self.turns.clone().acquire_owned().await.map_err(|error| failed(&error))?;
        let ((answer, answered), payload) = (oneshot::channel(), payload.to_owned());
        let work = move || {
            answer.send(run_alone(&source, &payload)).ok();
            drop(turn);
        };
        std::thread::Builder::new()
            .stack_size(4 * STACK_BYTES)
            .spawn(work)
            .map_err(|error| failed(&error))?;
        match tokio::time::timeout(ABANDONED_AFTER, answered).await {
            Ok(answer) => answer.map_err(|error| failed(&error))?.map_err(|error| failed(&error)),
            Err(_) => Ok(Err(Fault::TooSlow)),
        }
    }
}

fn run_alone(source: &str, payload: &str) -> rquickjs::Result<Result<Value, Fault>> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(MEMORY_BYTES);
    runtime.set_max_stack_size(STACK_BYTES);
    let context = Context::full(&runtime)?;
    let deadline = Instant::now() + TIME;
    runtime.set_interrupt_handler(Some(Box::new(move || Instant::now() > deadline)));
    Ok(context.with(|scope| {
        value_of(&scope, source, payload).catch(&scope).map_err(|caught| match caught {
            _ if Instant::now() > deadline => Fault::TooSlow,
            CaughtError::Error(error) => Fault::Threw(error.to_string()),
            CaughtError::Exception(exception) => Fault::Threw(text_of(exception.into_value())),
            CaughtError::Value(value) => Fault::Threw(text_of(value)),
        })
    }))
}

fn value_of(scope: &Ctx, source: &str, payload: &str) -> rquickjs::Result<Value> {
    scope.globals().set("$", scope.json_parse(payload)?)?;
    let mut options = EvalOptions::default();
    options.strict = false;
    let value: rquickjs::Value = scope.eval_with_options(source, options)?;
    Ok(value.as_bool().map_or_else(|| value.as_number().into(), Value::Bool))
}

/// With its memory used up, the engine may be unable even to make the error.
fn text_of(thrown: rquickjs::Value) -> String {
    let text = thrown.get::<Coerced<String>>().ok().filter(|_| !thrown.is_null());
    text.map_or_else(|| "null, or ran out of memory".to_owned(), |text| text.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn evaluate(source: &str) -> Result<Value, String> {
        QuickJs::default().evaluate(source, &Json::parse(br#"{"n":2}"#).unwrap()).await.unwrap()
    }

    #[tokio::test]
    async fn a_script_gives_its_last_value() {
        assert_eq!(evaluate("twice = $.n * 2; twice == 4").await, Ok(true.into()));
        assert_eq!(evaluate("(function () { return $.n })()").await, Ok(2.0.into()));
        assert_eq!(evaluate("'true'").await, Ok(Value::Null));
    }

    #[tokio::test]
    async fn a_script_can_reach_nothing() {
        let names =
            "['process', 'require', 'std', 'os', 'fetch', 'print', 'load', 'Java', 'setTimeout']";
        assert_eq!(
            evaluate(&format!("{names}.some(name => name in globalThis)")).await,
            Ok(false.into())
        );
    }

    #[tokio::test]
    async fn time_memory_and_stack_are_limited() {
        for (source, reason) in [
            ("for (;;) try { for (;;); } catch (error) {}", "ran for over"),
            ("/(a+)+b/.test('a'.repeat(64))", "ran for over"),
            ("new ArrayBuffer(64 << 20)", "out of memory"),
            ("(function down() { down() })()", "stack"),
        ] {
            let fault = evaluate(source).await.unwrap_err();
            assert!(fault.contains(reason), "{source}: {fault}");
        }
    }

    #[tokio::test]
    async fn a_check_refuses_only_what_no_payload_could_mend() {
        let scripts = QuickJs::default();
        for good in ["$.a.b.c > 1", "JSON.parse($.text).ok", "true // yes"] {
            assert_eq!(scripts.check(good).await.unwrap(), Ok(()), "{good}");
        }
        for (bad, reason) in [("$.a ==", "SyntaxError"), ("True", "True is not defined")] {
            assert!(scripts.check(bad).await.unwrap().unwrap_err().contains(reason), "{bad}");
        }
    }
}
