//! OpenIPMI's simulator, with a chassis that is a folder of files.

use std::{
    fs,
    net::{SocketAddr, UdpSocket},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

/// ipmi_sim calls this as `get ITEM` or `set ITEM VALUE`. A file `stuck-ITEM` makes a setting
/// have no effect, and `refuse-ITEM` makes it report a failure.
const CHASSIS: &str = r#"
case $1 in
get) echo "$2:$(cat "$2")" ;;
set) [ -e "stuck-$2" ] || echo "$3" > "$2"; [ ! -e "refuse-$2" ] ;;
esac
"#;
const EMULATION: &str =
    "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n";

pub struct Simulator {
    pub address: SocketAddr,
    process: Child,
    folder: TempDir,
}

impl Simulator {
    /// Its user is `admin`, with the password `secret`.
    pub fn start() -> Self {
        let (address, folder) = (unused_address(), TempDir::new().unwrap());
        let configuration = format!(
            "name \"node\"\nstartlan 1\naddr {} {}\npriv_limit admin\nguid 00112233445566778899aabbccddeeff\nendlan\n\
             user 2 true \"admin\" \"secret\" admin 10\n\
             chassis_control \"sh chassis\"\n",
            address.ip(),
            address.port(),
        );
        let files = [
            ("lan", &*configuration),
            ("emu", EMULATION),
            ("chassis", CHASSIS),
            ("power", "0"),
            ("boot", "none"),
        ];
        for (name, content) in files {
            fs::write(folder.path().join(name), content).unwrap();
        }
        let simulator = Self { address, process: spawn(&folder), folder };
        simulator.await_answer();
        simulator
    }

    /// Forgets every session.
    pub fn restart(&mut self) {
        self.stop();
        self.process = spawn(&self.folder);
        self.await_answer();
    }

    pub fn get(&self, item: &str) -> String {
        fs::read_to_string(self.folder.path().join(item)).unwrap_or_default().trim().to_owned()
    }

    pub fn set(&self, item: &str, value: &str) {
        fs::write(self.folder.path().join(item), value).unwrap();
    }

    fn await_answer(&self) {
        const PRESENCE_PING: [u8; 12] = [6, 0, 0xff, 6, 0, 0, 0x11, 0xbe, 0x80, 0, 0, 0];
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        let start = Instant::now();
        while socket.recv(&mut [0; 64]).is_err() {
            assert!(start.elapsed() < Duration::from_secs(60), "ipmi_sim does not answer");
            socket.send_to(&PRESENCE_PING, self.address).unwrap();
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn stop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.stop();
    }
}

fn spawn(folder: &TempDir) -> Child {
    let mut command = Command::new("ipmi_sim");
    command.args(["-c", "lan", "-f", "emu", "-s", ".", "-n"]).current_dir(folder).stdout(Stdio::null());
    command.spawn().expect("ipmi_sim, of the package openipmi, is installed")
}

/// On a loopback address of its own, so that no other test takes the port meanwhile.
pub fn unused_address() -> SocketAddr {
    let host =
        std::net::Ipv4Addr::new(127, rand::random_range(1..255), rand::random(), rand::random_range(1..255));
    UdpSocket::bind((host, 0)).unwrap().local_addr().unwrap()
}
