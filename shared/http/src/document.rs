//! The frame of every HTML page.

use maud::{DOCTYPE, Markup, html};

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
