//! Waitpoint's store and background work inside one process.
