//! One suite that every store adapter must pass.
