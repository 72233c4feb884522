//! One request from somebody who is signed in, and what a page answers to it.

use http::StatusCode;
use maud::{Markup, html};
use waitpoint_engine::access::Permission;
use waitpoint_engine::{Caller, Engine};
use waitpoint_http::{Call, Problem, Response};
use waitpoint_validation::{Invalid, Request, choice};

use crate::cookies::{PROOF_FIELD, proof};
use crate::form::Draft;
use crate::{gate, links};

pub const NOTICE_PARAMETER: &str = "done";

pub struct Visit<'a> {
    pub call: &'a Call<'a>,
    pub engine: &'a Engine,
    pub caller: Caller,
    /// The session's.
    pub token: &'a str,
    pub posted: Draft,
}

impl Visit<'_> {
    /// The id or name in the path.
    pub fn name(&self) -> &str {
        self.call.name()
    }

    pub fn may(&self, permission: Permission) -> bool {
        self.caller.may(permission)
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        parameter(self.call, name)
    }

    /// The query as the API would read it, less the parameters that only the page uses.
    pub fn query<T: Request>(&self, own: &[&str]) -> Result<T, Invalid> {
        T::from_query(self.address_without(own).split_once('?').unwrap_or_default().1)
    }

    pub fn address_without(&self, names: &[&str]) -> String {
        let uri = &self.call.head.uri;
        let pairs: Vec<_> = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
            .filter(|(name, value)| {
                !value.is_empty() && name != NOTICE_PARAMETER && !names.contains(&name.as_ref())
            })
            .collect();
        links::with(uri.path(), pairs.iter().map(|(name, value)| (&**name, &**value)))
    }

    /// The page whose form was posted.
    pub fn back(&self) -> &str {
        links::inside(self.posted.get("back"))
    }

    /// What every posted form carries.
    pub fn form_fields(&self) -> Markup {
        html! {
            input type="hidden" name=(PROOF_FIELD) value=(proof(self.token));
            input type="hidden" name="back" value=(self.address_without(&[]));
        }
    }
}

pub fn parameter(call: &Call, name: &str) -> Option<String> {
    form_urlencoded::parse(call.head.uri.query()?.as_bytes())
        .find(|(given, value)| given == name && !value.is_empty())
        .map(|(_, value)| value.into_owned())
}

pub type Outcome = Result<Answer, Problem>;

pub enum Answer {
    Screen(Screen),
    Response(Response),
}

pub struct Screen {
    pub title: String,
    pub status: StatusCode,
    /// Badges and buttons beside the title.
    pub tools: Markup,
    pub content: Markup,
    /// Whether it can change, and so is fetched again now and then.
    pub live: bool,
}

impl Screen {
    pub fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { title: title.into(), status: StatusCode::OK, tools: html! {}, content, live: false }
    }

    pub fn tools(self, tools: Markup) -> Self {
        Self { tools, ..self }
    }

    pub fn live(self, live: bool) -> Self {
        Self { live, ..self }
    }

    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn show(self) -> Outcome {
        Ok(Answer::Screen(self))
    }
}

choice! {
    /// What a redirect says was done. It is one of these words, so that a link cannot put text on a page.
    pub enum Notice {
        Saved = "saved",
        Drafted = "drafted",
        Released = "released",
        Deleted = "deleted",
        Published = "published",
        Repeated = "repeated",
        Started = "started",
        Decided = "decided",
        Cancelled = "cancelled",
        Retried = "retried",
        Revoked = "revoked",
    }
}

impl Notice {
    pub fn text(self) -> &'static str {
        match self {
            Self::Saved => "Saved.",
            Self::Drafted => "Saved as a draft. Runs use it once it is published.",
            Self::Released => "Published. New runs use this version.",
            Self::Deleted => "Deleted.",
            Self::Published => "The event is published.",
            Self::Repeated => "Nothing new was made: this is what an earlier request made.",
            Self::Started => "The run has started.",
            Self::Decided => "Your decision is recorded.",
            Self::Cancelled => "Cancelled.",
            Self::Retried => "Queued for another try.",
            Self::Revoked => "The key is revoked.",
        }
    }

    pub fn show_at(self, address: &str) -> Outcome {
        go_to(&links::with(address, [(NOTICE_PARAMETER, &*self.to_string())]))
    }
}

pub fn go_to(address: &str) -> Outcome {
    Ok(Answer::Response(gate::redirect(address)))
}
