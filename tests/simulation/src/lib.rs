//! Runs the engine under seeded faults and checks its promises.
