//! One request, as a handler sees it.

use bytes::Bytes;
use http::request::Parts;
use waitpoint_engine::{Caller, Engine};
use waitpoint_validation::{Invalid, Request};

pub struct Call<'a> {
    pub engine: &'a Engine,
    pub head: &'a Parts,
    pub body: Bytes,
    pub request_id: &'a str,
    pub(crate) caller: Option<Caller>,
    /// The path's parameters in order, decoded.
    pub(crate) parameters: Vec<String>,
}

impl Call<'_> {
    /// # Panics
    /// On a route that is open to all, where there is none.
    pub fn caller(&self) -> &Caller {
        self.caller.as_ref().expect("the route requires a key")
    }

    /// The first parameter of the path.
    pub fn name(&self) -> &str {
        &self.parameters[0]
    }

    pub fn header(&self, name: &str) -> Option<&[u8]> {
        self.head.headers.get(name).map(http::HeaderValue::as_bytes)
    }

    pub fn query<T: Request>(&self) -> Result<T, Invalid> {
        T::from_query(self.head.uri.query().unwrap_or_default())
    }

    /// Refuses query parameters, on a route that takes none.
    pub fn no_query(&self) -> Result<(), Invalid> {
        self.head.uri.query().map_or(Ok(()), <()>::from_query)
    }

    pub fn json<T: Request>(&self) -> Result<T, Invalid> {
        self.no_query()?;
        T::parse(&self.body)
    }
}
