//! Running commands and waiting for outcomes.

use std::{
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

/// Long enough for emulated guests on a loaded machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(420);

pub trait Run {
    /// The standard output if the command succeeds, and all that it printed if not.
    fn outcome(&mut self) -> Result<String, String>;

    /// Returns the standard output.
    #[track_caller]
    fn succeeds(&mut self) -> String {
        self.outcome().unwrap_or_else(|said| panic!("a command failed: {said}"))
    }

    /// Returns all that it printed.
    #[track_caller]
    fn fails(&mut self) -> String {
        self.outcome().expect_err("the command should have failed")
    }
}

impl Run for Command {
    fn outcome(&mut self) -> Result<String, String> {
        let output = self.output().unwrap_or_else(|error| panic!("cannot run {self:?}: {error}"));
        let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if output.status.success() {
            return Ok(out.into_owned());
        }
        Err(format!("{out}{errors}({})", output.status))
    }
}

/// Repeats `attempt` until it succeeds. Its error says what it saw instead.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(seen) => assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}: {seen}"),
        }
        sleep((start.elapsed() / 10).clamp(Duration::from_millis(100), Duration::from_secs(1)));
    }
}
