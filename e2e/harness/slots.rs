//! Limits how many labs the tests run at once.

use parking_lot::{Condvar, Mutex};

const SLOTS: usize = 3;

static FREE: Mutex<usize> = Mutex::new(SLOTS);
static FREED: Condvar = Condvar::new();
/// Whoever waits holds this, so that small labs cannot starve a large one.
static QUEUE: Mutex<()> = Mutex::new(());

/// A test takes all that it needs at once: taking more later could deadlock.
pub struct Slots(usize);

impl Slots {
    pub fn one() -> Self {
        Self::take(1)
    }

    pub fn all() -> Self {
        Self::take(SLOTS)
    }

    fn take(count: usize) -> Self {
        let _turn = QUEUE.lock();
        let mut free = FREE.lock();
        FREED.wait_while(&mut free, |free| *free < count);
        *free -= count;
        Self(count)
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        *FREE.lock() += self.0;
        FREED.notify_all();
    }
}
