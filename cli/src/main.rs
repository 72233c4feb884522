//! Wait for an event, an approval or a file: the server and its command line.
fn main() {}
