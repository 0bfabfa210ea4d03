//! Whether the wall clock, by which bookings end, can be trusted.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use crate::model::{Fault, Reason};

const TOLERANCE: SignedDuration = SignedDuration::from_secs(30);
/// Time for a person, or for NTP, to undo a jump.
const SETTLING: Duration = Duration::from_secs(300);

#[derive(Clone, Copy)]
pub struct Reading {
    pub wall: Timestamp,
    pub monotonic: Instant,
}

impl Reading {
    pub fn now() -> Self {
        Self { wall: Timestamp::now(), monotonic: Instant::now() }
    }
}

pub struct ClockWatch {
    last: Reading,
    jumped_at: Option<Instant>,
    disagrees: bool,
}

impl ClockWatch {
    pub fn new(now: Reading) -> Self {
        Self { last: now, jumped_at: None, disagrees: false }
    }

    pub fn compare(&mut self, ours: Timestamp, api_server: Timestamp) {
        self.disagrees = ours.duration_since(api_server).abs() > TOLERANCE;
    }

    pub fn fault(&mut self, now: Reading) -> Option<Fault> {
        let elapsed =
            SignedDuration::try_from(now.monotonic - self.last.monotonic).unwrap_or(SignedDuration::MAX);
        if now.wall.duration_since(self.last.wall).saturating_sub(elapsed).abs() > TOLERANCE {
            self.jumped_at = Some(now.monotonic);
        }
        self.last = now;
        let why = if self.disagrees {
            "the operator's clock and the API server's differ by over 30 s: set them right"
        } else if self.jumped_at.is_some_and(|at| now.monotonic - at < SETTLING) {
            "the operator's clock has jumped: work goes on once it has been steady for 5 minutes"
        } else {
            return None;
        };
        Some(Fault::new(Reason::ClockSuspect, why))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn later(start: Reading, wall: u64, monotonic: u64) -> Reading {
        Reading {
            wall: start.wall + Duration::from_secs(wall),
            monotonic: start.monotonic + Duration::from_secs(monotonic),
        }
    }

    #[test]
    fn a_jump_is_suspect_until_the_clock_has_settled() {
        let start = Reading::now();
        let mut watch = ClockWatch::new(start);
        assert_eq!(watch.fault(later(start, 100, 100)), None);
        assert!(watch.fault(later(start, 90_000, 101)).is_some());
        assert!(watch.fault(later(start, 90_299, 400)).is_some());
        assert_eq!(watch.fault(later(start, 90_300, 401)), None);
    }

    #[test]
    fn disagreement_with_the_api_server_is_suspect_while_it_lasts() {
        let start = Reading::now();
        let mut watch = ClockWatch::new(start);
        watch.compare(start.wall, later(start, 31, 0).wall);
        assert!(watch.fault(start).is_some());
        watch.compare(start.wall, later(start, 2, 0).wall);
        assert_eq!(watch.fault(start), None);
    }
}
