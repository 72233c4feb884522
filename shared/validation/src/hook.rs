//! A hook: how a third party's webhooks become events.

use serde::Serialize;

use crate::action::signing_key;
use crate::fields::stored_as_sent;
use crate::filter::Filter;
use crate::limits::{HOOK_SECRETS, SECRET_CHARS};
use crate::{Field, Fields, Json, Request, choice, event, template};

choice! {
    pub enum Scheme {
        Stripe = "stripe",
        Github = "github",
        StandardWebhooks = "standardWebhooks",
    }
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Hook {
    pub scheme: Scheme,
    pub secrets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
    pub event: Json,
}

stored_as_sent!(Hook);

impl Request for Hook {
    fn read(fields: &mut Fields) -> Self {
        let scheme = fields.get("scheme").required().choice().unwrap_or(Scheme::Github);
        let secret = |item: Field| {
            // A line end that came with it from a file could never be seen again, and would fail every request.
            let secret = item.text(SECRET_CHARS)?.trim_end_matches(['\r', '\n']).to_owned();
            item.refuse_if(secret.is_empty(), "is required");
            if scheme == Scheme::StandardWebhooks {
                item.accept(signing_key(&secret))?;
            }
            Some(secret)
        };
        let field = fields.get("event").required();
        let event = field.object(event::read_template);
        if let Some(event) = &event {
            field.accept(template::check_roots(&event.to_value(), &["body", "headers"]));
        }
        Self {
            scheme,
            secrets: fields
                .get("secrets")
                .required()
                .list(1..=HOOK_SECRETS, secret)
                .unwrap_or_default(),
            filter: Filter::read(&fields.get("filter")),
            event: event.unwrap_or_else(|| Json::of(&())),
        }
    }
}
