//! What the link's page and the console share. maud escapes every text that is put into a page.

use http::{HeaderValue, StatusCode, header};
use maud::{DOCTYPE, Markup, html};
use waitpoint_validation::text::unmasked;
use waitpoint_validation::{Json, Name};

use crate::{Response, with_type};

/// What a browser may do with a page.
pub struct Policy {
    pub content: &'static str,
    pub referrer: &'static str,
}

impl Policy {
    pub fn respond(&self, status: StatusCode, page: Markup) -> Response {
        let mut response = with_type(status, "text/html; charset=utf-8", page.into_string());
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(self.content));
        headers.insert(header::REFERRER_POLICY, HeaderValue::from_static(self.referrer));
        response
    }
}

pub fn document(title: &str, assets: &Markup, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="robots" content="noindex";
                title { (title) " · Waitpoint" }
                (assets)
            }
            body { (body) }
        }
    }
}

/// Users' JSON. Numbers are never parsed, so they keep every digit.
pub fn json_block(json: &Json) -> Markup {
    html! { pre tabindex="0" { (unmasked(&format!("{:#}", json.to_value()))) } }
}

pub fn names<'a>(accounts: impl IntoIterator<Item = &'a Name>) -> String {
    accounts.into_iter().map(|name| &**name).collect::<Vec<_>>().join(", ")
}

pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// A problem's detail as a page shows it.
pub fn sentence(detail: &str) -> String {
    capitalised(detail) + "."
}
