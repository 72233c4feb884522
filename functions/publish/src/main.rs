//! The function that takes events in.
fn main() {}
