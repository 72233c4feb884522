//! Waitpoint's web console, for both hosts.
//!
//! Every page calls the use cases that the API calls, as the account that signed in, so nothing
//! here decides who may see or do what. Pages work without their script.

mod assets;
mod cookies;
mod editors;
mod form;
mod gate;
mod links;
mod pages;
mod routes;
mod view;
mod visit;

pub use links::HOME;
pub use routes::routes;
