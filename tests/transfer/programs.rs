//! Runs the two programs in a folder of their own.

use std::{
    fs,
    io::{BufRead, BufReader, Read},
    path::PathBuf,
    process::{Child, ChildStderr, Command, Output, Stdio},
};

use tempfile::TempDir;

pub struct Shell(TempDir);

impl Shell {
    /// The folder has a file `key`.
    pub fn new() -> Self {
        let shell = Self(TempDir::new().unwrap());
        shell.put("key", b"a shared\nsecret\n");
        shell
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub fn put(&self, file: &str, bytes: &[u8]) {
        fs::write(self.path(file), bytes).unwrap();
    }

    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace().map(|word| match word {
            "multios" => env!("CARGO_BIN_EXE_multios"),
            "multios-agent" => env!("CARGO_BIN_EXE_multios-agent"),
            other => other,
        });
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.0.path());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Returns what it printed.
    #[track_caller]
    pub fn succeeds(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, cause: &str) {
        let output = self.run(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{line}: {message}");
    }

    /// Packs an image into the store `store`.
    pub fn pack(&self, name: &str, bytes: &[u8]) {
        self.put("source", bytes);
        self.succeeds(&format!("multios image pack source --store store --name {name}"));
    }

    /// `image` is a name, and perhaps a rank option.
    pub fn unpack(&self, image: &str) -> Vec<u8> {
        self.succeeds(&format!("multios image unpack {image} --store store --output unpacked"));
        fs::read(self.path("unpacked")).unwrap()
    }

    /// Starts a `send` or a `collect` on a free port.
    pub fn serve(&self, line: &str) -> Server {
        let line = format!("{line} --store store --key-file key --listen 127.0.0.1:0");
        let mut child = self.command(&line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut errors, mut greeting) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        errors.read_line(&mut greeting).unwrap();
        let address = greeting.trim().rsplit_once("node(s) on ").map(|(_, address)| address.to_owned());
        Server { process: Process(child), errors, address: address.unwrap_or_default() }
    }
}

/// Is killed when it is dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Server {
    process: Process,
    errors: BufReader<ChildStderr>,
    /// Empty if it ended before it listened.
    pub address: String,
}

impl Server {
    /// Waits for its end. A failure comes with what it printed.
    pub fn outcome(mut self) -> Result<(), String> {
        let mut errors = String::new();
        self.errors.read_to_string(&mut errors).unwrap();
        self.process.0.wait().unwrap().success().then_some(()).ok_or(errors)
    }
}
