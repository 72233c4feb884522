//! The console's cookies, and the proof in each form that it came from one of the console's pages.

use http::uri::Authority;
use http::{HeaderValue, header};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use waitpoint_engine::accounts::SESSION_LIFE;
use waitpoint_http::{Call, Response};
use waitpoint_validation::address::is_loopback;

use crate::form::Draft;

pub const PROOF_FIELD: &str = "csrf";

pub struct Cookie {
    name: String,
    scope: &'static str,
}

impl Cookie {
    pub fn session(call: &Call) -> Self {
        Self::named(call, "waitpoint-session")
    }

    /// What the sign-in form's proof is tied to, since there is no session yet.
    pub fn visitor(call: &Call) -> Self {
        Self::named(call, "waitpoint-visitor")
    }

    fn named(call: &Call, name: &str) -> Self {
        match plain_loopback_port(call) {
            // Cookies ignore ports, so two servers on one machine would sign each other out.
            Some(port) => Self { name: format!("{name}-{port}"), scope: "Path=/console" },
            None => Self { name: format!("__Host-{name}"), scope: "Path=/; Secure" },
        }
    }

    /// Read as bytes, because another program's cookie on this host may hold anything.
    pub fn read<'a>(&self, call: &Call<'a>) -> Option<&'a str> {
        let headers = call.head.headers.get_all(header::COOKIE).into_iter();
        headers
            .flat_map(|header| header.as_bytes().split(|byte| *byte == b';'))
            .filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
            .find_map(|(name, value)| (name == self.name && !value.is_empty()).then_some(value))
    }

    /// An empty value removes the cookie.
    pub fn set(&self, response: &mut Response, value: &str) {
        let Self { name, scope } = self;
        let seconds = if value.is_empty() { 0 } else { SESSION_LIFE.as_secs() };
        let cookie = format!("{name}={value}; {scope}; Max-Age={seconds}; HttpOnly; SameSite=Lax");
        let cookie = HeaderValue::try_from(cookie).expect("tokens are hexadecimal");
        response.headers_mut().append(header::SET_COOKIE, cookie);
    }
}

/// A proxy that ends TLS may call this server by a loopback name, so its signs count too.
fn plain_loopback_port(call: &Call) -> Option<u16> {
    let authority = Authority::try_from(call.header("host")?).ok()?;
    let encrypted = call.header("x-forwarded-proto") == Some(b"https")
        || call.engine.settings().public_url.starts_with("https:");
    (is_loopback(authority.host()) && !encrypted).then(|| authority.port_u16().unwrap_or(80))
}

/// It can be put in a page, since the cookie cannot be worked out from it.
pub fn proof(cookie: &str) -> String {
    hex::encode(Sha256::digest(format!("form {cookie}")))
}

/// A neighbour on another port can plant a cookie, so the browser's own word is heard as well.
pub fn is_own_form(call: &Call, cookie: &str, posted: &Draft) -> bool {
    call.header("sec-fetch-site").is_none_or(|site| site == b"same-origin" || site == b"none")
        && proof(cookie).as_bytes().ct_eq(posted.get(PROOF_FIELD).as_bytes()).into()
}
