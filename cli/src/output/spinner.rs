//! A sign of life on standard error. It draws nothing unless that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::printable;

/// The spinner that a note has to make room for.
static SHOWING: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Clears itself when dropped.
pub struct Spinner(ProgressBar);

impl Spinner {
    pub fn start(label: &str) -> Self {
        let style = ProgressStyle::with_template("{spinner:.cyan} {elapsed:.dim} {wide_msg}");
        let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        let spinner = Self(bar.clone());
        spinner.relabel(label);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
            *SHOWING.lock() = Some(bar);
        }
        spinner
    }

    /// Turns it into a bar.
    pub fn measure(&self, done: u64, total: u64) {
        let template =
            "{spinner:.cyan} {elapsed:.dim} {bar:30.cyan/dim} {human_pos}/{human_len} {wide_msg}";
        self.0.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
        self.0.set_length(total);
        self.0.set_position(done);
    }

    /// Makes room for output.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        self.0.suspend(write)
    }

    pub fn relabel(&self, label: &str) {
        self.0.set_message(printable(label));
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        SHOWING.lock().take();
        self.0.finish_and_clear();
    }
}

pub fn suspend(write: impl FnOnce()) {
    match &*SHOWING.lock() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}
