//! The one source of chance in a run.

use std::ops::RangeInclusive;
use std::time::Duration;

use parking_lot::Mutex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

pub struct Dice(Mutex<Xoshiro256PlusPlus>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Mutex::new(Xoshiro256PlusPlus::seed_from_u64(seed)))
    }

    pub fn bits(&self) -> u128 {
        self.0.lock().random()
    }

    pub fn chance(&self, probability: f64) -> bool {
        self.0.lock().random_bool(probability)
    }

    pub fn number(&self, range: RangeInclusive<u64>) -> u64 {
        self.0.lock().random_range(range)
    }

    pub fn any<T: Clone>(&self, choices: &[T]) -> Option<T> {
        choices.choose(&mut *self.0.lock()).cloned()
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        self.any(choices).expect("there is a choice")
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        items.shuffle(&mut *self.0.lock());
    }

    /// A time of at most `longest`. Each of the ten halvings below that is as likely as another.
    pub fn up_to(&self, longest: Duration) -> Duration {
        let ceiling = longest.as_micros() as u64 >> self.number(0..=10);
        Duration::from_micros(self.number(ceiling / 2..=ceiling))
    }
}
