//! The stylesheet, the script and the icon, from the binary.

use std::sync::LazyLock;

use http::{HeaderValue, StatusCode, header};
use sha2::{Digest, Sha256};
use waitpoint_http::{Call, Code, Problem, Reply, with_type};

use crate::visit::parameter;

const FILES: [(&str, &str, &str); 3] = [
    ("console.css", "text/css; charset=utf-8", include_str!("../assets/console.css")),
    ("console.js", "text/javascript; charset=utf-8", include_str!("../assets/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

static VERSION: LazyLock<String> = LazyLock::new(|| {
    let hash = FILES.iter().fold(Sha256::new(), |hash, (_, _, text)| hash.chain_update(text));
    hex::encode(&hash.finalize()[..6])
});

pub fn address(file: &str) -> String {
    format!("/console/assets/{file}?v={}", *VERSION)
}

pub async fn serve(call: Call<'_>) -> Reply {
    let (_, content_type, text) = FILES
        .into_iter()
        .find(|(name, ..)| *name == call.name())
        .ok_or_else(|| Problem::new(Code::NotFound, "the console has no such file"))?;
    let mut response = with_type(StatusCode::OK, content_type, text);
    // During a deployment, an old sandbox may be asked for a new page's files.
    if parameter(&call, "v").as_ref() == Some(&VERSION) {
        let forever = HeaderValue::from_static("public, max-age=31536000, immutable");
        response.headers_mut().insert(header::CACHE_CONTROL, forever);
    }
    Ok(response)
}
