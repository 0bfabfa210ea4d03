use std::{fs, net::UdpSocket};

use multios::{
    model::MacAddress,
    netboot::{files, http, tftp},
};
use tempfile::TempDir;
use tokio::{net::TcpListener, process::Command};

const CURL_NOT_FOUND: &str = "curl: (68)";
const CURL_NOT_ALLOWED: &str = "curl: (69)";

/// Each file is longer than a few blocks, and unlike the others.
fn content(name: &str) -> String {
    (0..1000).map(|line| format!("{name} {line}\n")).collect()
}

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in files::OVER_TFTP.into_iter().chain(files::OVER_HTTP).chain(["private"]) {
        fs::write(folder.path().join(name), content(name)).unwrap();
    }
    folder
}

/// What curl printed, or else its error.
async fn curl(arguments: &[&str]) -> Result<String, String> {
    let options =
        ["--silent", "--show-error", "--fail", "--path-as-is", "--noproxy", "*", "--max-time", "60"];
    let output = Command::new("curl").args(options).args(arguments).output().await.unwrap();
    let [printed, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(printed) } else { Err(error) }
}

#[tokio::test]
async fn tftp_gives_out_the_loaders_and_nothing_else() {
    let (folder, socket) = (folder(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (address, path) = (socket.local_addr().unwrap(), folder.path().to_owned());
    tokio::spawn(async move { tftp::serve(socket, &path).await });
    let url = |name: &str| format!("tftp://{address}/{name}");

    let noise = UdpSocket::bind("127.0.0.1:0").unwrap();
    for malformed in
        [&b""[..], b"\0", b"\0\x01", b"\0\x01a\0octet\0blksize", b"\0\x01\xff\0\xff\0", b"\0\x04\0\0"]
    {
        noise.send_to(malformed, address).unwrap();
    }
    let private = folder.path().join("private");
    let private = private.to_str().unwrap();
    for other in ["private", private, &format!("../../../..{private}")] {
        assert!(curl(&[&url(other)]).await.unwrap_err().starts_with(CURL_NOT_FOUND), "{other}");
    }
    let upload = curl(&["--upload-file", private, &url(files::BIOS_LOADER)]).await;
    assert!(upload.unwrap_err().starts_with(CURL_NOT_ALLOWED));
    for name in files::OVER_TFTP {
        assert_eq!(curl(&["--tftp-no-options", &url(name)]).await, Ok(content(name)));
        assert_eq!(curl(&["--tftp-blksize", "8192", &url(name)]).await, Ok(content(name)));
    }
}

#[tokio::test]
async fn http_gives_out_the_boot_files_and_asks_who_may_have_a_script() {
    let (folder, listener) = (folder(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (address, path) = (listener.local_addr().unwrap(), folder.path().to_owned());
    let script_for = async |mac: MacAddress, peer: std::net::IpAddr| {
        (peer.to_string() == "127.0.0.11").then(|| format!("script of {mac}"))
    };
    tokio::spawn(async move { http::serve(listener, &path, script_for).await });
    let url = |name: &str| format!("http://{address}/{name}");

    for name in files::OVER_HTTP {
        assert_eq!(curl(&[&url(name)]).await, Ok(content(name)));
    }
    let as_ipxe_spells_it = "script/52%3A54%3A00%3A00%3A00%3A01";
    let own = curl(&["--interface", "127.0.0.11", &url(as_ipxe_spells_it)]).await;
    assert_eq!(own.unwrap(), "script of 52:54:00:00:00:01");
    let refusals =
        [(as_ipxe_spells_it, "403"), ("script/x", "400"), ("private", "404"), ("kernel/../private", "404")];
    for (path, status) in refusals {
        assert!(curl(&[&url(path)]).await.unwrap_err().ends_with(&format!("{status}\n")), "{path}");
    }
}
