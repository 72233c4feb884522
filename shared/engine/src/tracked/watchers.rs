//! Tells long polls in this process that their record was written.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::{Context, Poll};

use futures::FutureExt;
use futures::channel::oneshot;
use parking_lot::Mutex;

use crate::Id;

/// Dropping a sender is the signal.
#[derive(Default)]
pub(crate) struct Watchers {
    by_record: Mutex<HashMap<Id, HashMap<u64, oneshot::Sender<()>>>>,
    next: AtomicU64,
    dismissed: AtomicBool,
}

impl Watchers {
    pub fn watch(&self, id: &Id) -> Watch<'_> {
        let (sender, receiver) = oneshot::channel();
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        self.by_record.lock().entry(id.clone()).or_default().insert(number, sender);
        Watch { watchers: self, id: id.clone(), number, receiver }
    }

    pub fn notify(&self, id: &Id) {
        self.by_record.lock().remove(id);
    }

    pub fn dismiss(&self) {
        self.dismissed.store(true, Ordering::SeqCst);
        self.by_record.lock().clear();
    }

    pub fn are_dismissed(&self) -> bool {
        self.dismissed.load(Ordering::SeqCst)
    }
}

pub(crate) struct Watch<'a> {
    watchers: &'a Watchers,
    id: Id,
    number: u64,
    receiver: oneshot::Receiver<()>,
}

impl Future for Watch<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.receiver.poll_unpin(context).map(drop)
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let mut by_record = self.watchers.by_record.lock();
        if let Some(senders) = by_record.get_mut(&self.id) {
            senders.remove(&self.number);
            if senders.is_empty() {
                by_record.remove(&self.id);
            }
        }
    }
}
