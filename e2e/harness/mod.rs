//! Starts labs through the real command line, and looks into them.

#![allow(dead_code, reason = "each test uses a part")]

mod run;
mod slots;

use std::{
    fs,
    os::unix::{fs::FileExt, process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use kube::config::Kubeconfig;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub use run::{Run, eventually};
pub use slots::Slots;

pub const MULTIOS: &str = env!("CARGO_BIN_EXE_multios");

/// A lab's folder, and the lab in it once it is started. It is taken down on drop.
pub struct Lab {
    pub dir: PathBuf,
    /// Runs `down` when its input closes, which also happens if the test is killed.
    janitor: Child,
    scratch: TempDir,
    slots: Option<Slots>,
}

impl Lab {
    /// Kubernetes with the resource definitions and the namespaces `multios-system` and `public`.
    pub fn control_plane() -> Self {
        Self::start(Slots::one(), &["--control-plane-only"])
    }

    pub fn process(nodes: u8) -> Self {
        Self::start(Slots::one(), &["--kind", "process", "--nodes", &nodes.to_string()])
    }

    pub fn vm(nodes: u8) -> Self {
        Self::start(Slots::all(), &["--kind", "vm", "--nodes", &nodes.to_string()])
    }

    fn start(slots: Slots, flags: &[&str]) -> Self {
        let mut lab = Self::unstarted("lab");
        lab.slots = Some(slots);
        lab.command("up").args(flags).succeeds();
        lab
    }

    /// The caller holds [`Slots`] if it starts the lab.
    pub fn unstarted(folder_name: &str) -> Self {
        let scratch = tempfile::Builder::new().prefix("multios-e2e-").tempdir().unwrap();
        let dir = scratch.path().join(folder_name);
        let mut janitor = Command::new("sh");
        janitor.args(["-c", r#"read -r _; exec "$0" lab down --dir "$1""#, MULTIOS]).arg(&dir);
        let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0).spawn().unwrap();
        Self { dir, janitor, scratch, slots: None }
    }

    /// A folder for the test's own files.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// `multios lab VERB --dir DIR`.
    pub fn command(&self, verb: &str) -> Command {
        let mut command = Command::new(MULTIOS);
        command.args(["lab", verb, "--dir"]).arg(&self.dir).current_dir(self.scratch());
        command
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    pub async fn client(&self) -> kube::Client {
        let kubeconfig = Kubeconfig::read_from(self.kubeconfig()).unwrap();
        kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default())
            .await
            .unwrap()
            .try_into()
            .unwrap()
    }

    /// `words` are split at spaces; add others with `arg`.
    pub fn multios(&self, words: &str) -> Command {
        let mut command = Command::new(MULTIOS);
        command.env("KUBECONFIG", self.kubeconfig()).args(words.split_whitespace());
        command
    }

    /// `words` are split at spaces; add others with `arg`.
    pub fn kubectl(&self, words: &str) -> Command {
        let mut command = multios::lab::command("kubectl").unwrap();
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.scratch().join("kubectl"));
        command.args(words.split_whitespace());
        command
    }

    /// `kubectl apply` of `yaml`.
    pub fn apply(&self, yaml: &str) -> Command {
        let (_, path) = tempfile::NamedTempFile::new_in(self.scratch()).unwrap().keep().unwrap();
        fs::write(&path, yaml).unwrap();
        let mut command = self.kubectl("apply -f");
        command.arg(path);
        command
    }

    /// `object` is as for kubectl, such as `reservation/nightly -n os-lab`.
    pub fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get -o json {object}")).succeeds()).unwrap()
    }

    /// Waits until `object` exists and passes `check`, and returns it.
    #[track_caller]
    pub fn wait_for(&self, object: &str, check: impl Fn(&Value) -> bool) -> Value {
        eventually(object, || {
            let found = self.kubectl(&format!("get -o json {object}")).outcome()?;
            let value = serde_json::from_str(&found).unwrap();
            if check(&value) { Ok(value) } else { Err(found) }
        })
    }

    /// Waits until the condition of type `kind` is true, and returns the condition.
    #[track_caller]
    pub fn wait_for_condition(&self, object: &str, kind: &str) -> Value {
        condition(&self.wait_for(object, |value| condition(value, kind)["status"] == "True"), kind).clone()
    }

    /// Waits until the ComputeNode has `state`, such as `Default`.
    #[track_caller]
    pub fn wait_for_state(&self, node: &str, state: &str) -> Value {
        self.wait_for(&format!("computenode/{node}"), |node| node["status"]["state"] == state)
    }

    pub fn serial(&self, node: &str) -> String {
        read_text(&self.dir.join(format!("serial/{node}.log")))
    }

    /// `part` is `supervisor`, `operator`, `boot`, `images`, `node1-bmc`, ….
    pub fn log(&self, part: &str) -> String {
        read_text(&self.dir.join(format!("logs/{part}.log")))
    }

    pub fn disk(&self, node: &str) -> PathBuf {
        self.dir.join(format!("disks/{node}.raw"))
    }

    pub fn read_disk(&self, node: &str, offset: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        fs::File::open(self.disk(node)).unwrap().read_exact_at(&mut bytes, offset).unwrap();
        bytes
    }

    /// The raw disk behind `public/default` or `public/demo`.
    pub fn image(&self, name: &str) -> PathBuf {
        self.dir.join(format!("run/{name}.raw"))
    }

    pub fn store(&self) -> PathBuf {
        self.dir.join("run/store")
    }

    /// A shell script on the `spare` or the `head` host.
    pub fn exec(&self, host: &str, script: &str) -> Command {
        let mut command = self.command("exec");
        command.args(["--on", host, "--", "sh", "-c", script]);
        command
    }

    /// A shell script in a guest that runs one of the lab's images.
    pub fn ssh(&self, node: &str, script: &str) -> Command {
        let mut command = self.command("exec");
        command.args(["--", "ssh", "-F"]).arg(self.dir.join("ssh_config")).args([node, script]);
        command
    }

    pub fn ipmitool(&self, node: &str, words: &str) -> Command {
        let number = node.trim_start_matches("node");
        self.exec("head", &format!("ipmitool -I lanplus -C 3 -H 127.0.1.{number} -U admin -P lab {words}"))
    }

    /// `part` is as for [`Self::log`], or a node whose power is on.
    pub fn pid(&self, part: &str) -> Pid {
        let text = fs::read_to_string(self.dir.join(format!("run/{part}.pid"))).unwrap();
        Pid::from_raw(text.trim().parse().unwrap()).unwrap()
    }

    pub fn signal(&self, part: &str, signal: Signal) {
        kill_process(self.pid(part), signal).unwrap();
    }

    /// Kills a service, and waits until the supervisor has started it again.
    pub fn crash(&self, part: &str) {
        let old = self.pid(part);
        self.signal(part, Signal::KILL);
        eventually(part, || if self.pid(part) == old { Err("not restarted".into()) } else { Ok(()) });
    }

    fn show_logs(&self) {
        const LINES: usize = 40;
        let folders = ["logs", "serial"].into_iter().flat_map(|name| fs::read_dir(self.dir.join(name)));
        for path in folders.flatten().flatten().map(|entry| entry.path()) {
            let text = read_text(&path).replace('\x1b', "^[");
            let lines: Vec<_> = text.lines().collect();
            eprintln!("--- {}\n{}", path.display(), lines[lines.len().saturating_sub(LINES)..].join("\n"));
        }
        let objects = self.kubectl("get multios -A -o wide --request-timeout=10s").outcome();
        eprintln!("--- objects\n{}", objects.unwrap_or_else(|error| error));
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let has_failed = std::thread::panicking();
        if has_failed && self.kubeconfig().exists() {
            self.show_logs();
        }
        let is_down = self.janitor.wait().is_ok_and(|status| status.success());
        assert!(is_down || has_failed, "`multios lab down` failed");
    }
}

/// The object's condition of type `kind`, or null.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

fn read_text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
