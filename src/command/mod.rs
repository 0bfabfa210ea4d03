//! The one runner for the admin's commands.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;

use crate::model::Period;

/// A command that writes more is not stopped, but the rest is dropped.
const KEPT_OUTPUT: u64 = 4096;

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("cannot run {0}: {1}")]
    Start(String, std::io::Error),
    #[error("{0} did not finish within {1}")]
    TimedOut(String, Period),
    #[error("{0} ended with {1}: {2}")]
    Failed(String, std::process::ExitStatus, String),
}

/// Kills what a command has started, unless it ended by itself.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// Runs `words` with no shell, so that the values of `variables` stay text. Dropping it kills the command.
pub async fn run(words: &[String], variables: &[(&str, String)], limit: Period) -> Result<(), CommandError> {
    let program = words.first().cloned().unwrap_or_default();
    let cannot = |error| CommandError::Start(program.clone(), error);
    // A file, unlike a pipe, neither blocks the command nor waits for what it leaves running.
    let errors = tempfile::NamedTempFile::new().map_err(cannot)?;
    let mut child = tokio::process::Command::new(&program)
        .args(words.iter().skip(1))
        .envs(variables.iter().cloned())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(errors.reopen().map_err(cannot)?)
        .process_group(0)
        .spawn()
        .map_err(cannot)?;
    let mut group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));
    let ended = tokio::time::timeout(limit.duration(), child.wait()).await;
    let status = ended.map_err(|_| CommandError::TimedOut(program.clone(), limit))?.map_err(cannot)?;
    group.0 = None;
    if status.success() {
        return Ok(());
    }
    let mut said = Vec::new();
    tokio::fs::File::from(errors.into_file())
        .take(KEPT_OUTPUT)
        .read_to_end(&mut said)
        .await
        .map_err(cannot)?;
    Err(CommandError::Failed(program, status, String::from_utf8_lossy(&said).trim().to_owned()))
}

#[cfg(test)]
mod tests {
    use crate::command::*;

    async fn shell(script: &str, value: &str, seconds: u64) -> Result<(), String> {
        let words = ["sh", "-c", script].map(str::to_owned);
        run(&words, &[("VALUE", value.to_owned())], Period::from_secs(seconds))
            .await
            .map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn a_failure_quotes_the_command_and_values_stay_text() {
        assert_eq!(shell("true", "", 60).await, Ok(()));
        let failure = shell(r#"echo "$VALUE" >&2; exit 3"#, "$(id); x", 60).await;
        assert_eq!(failure.unwrap_err(), "sh ended with exit status: 3: $(id); x");
    }

    #[tokio::test]
    async fn a_command_that_hangs_is_given_up() {
        assert_eq!(shell("sleep 600", "", 1).await.unwrap_err(), "sh did not finish within 1s");
    }
}
