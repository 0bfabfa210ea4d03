use std::{
    collections::HashSet,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use multios::{
    model::{BootMode, Fault, Reason},
    power::{Bmc, Credentials},
};
use tokio::net::UdpSocket;

use crate::ipmi_sim::{Simulator, unused_address};

fn log_in(address: SocketAddr, username: &str, password: &str) -> Bmc {
    let credentials = Credentials { username: username.to_owned(), password: password.to_owned() };
    Bmc::new(address.to_string().parse().unwrap(), credentials)
}

pub fn admin(address: SocketAddr) -> Bmc {
    log_in(address, "admin", "secret")
}

#[track_caller]
fn assert_fault<T: std::fmt::Debug>(outcome: Result<T, Fault>, reason: Reason, words: &str) {
    let fault = outcome.unwrap_err();
    assert!(fault.reason == reason && fault.message.contains(words), "{fault:?}");
}

/// Passes each of the simulator's replies through `tamper`, which says what to send in its place.
async fn forwarder(
    simulator: &Simulator,
    mut tamper: impl FnMut(&[u8]) -> Vec<Vec<u8>> + Send + 'static,
) -> SocketAddr {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let (address, bmc) = (socket.local_addr().unwrap(), simulator.address);
    tokio::spawn(async move {
        let (mut buffer, mut client) = ([0; 1024], address);
        while let Ok((length, sender)) = socket.recv_from(&mut buffer).await {
            if sender == bmc {
                for packet in tamper(&buffer[..length]) {
                    socket.send_to(&packet, client).await.unwrap();
                }
            } else {
                client = sender;
                socket.send_to(&buffer[..length], bmc).await.unwrap();
            }
        }
    });
    address
}

#[tokio::test]
async fn a_node_is_switched_and_told_to_boot_from_the_network() {
    let simulator = Simulator::start();
    let mut bmc = admin(simulator.address);
    bmc.shut_down().await.unwrap();
    assert_eq!(simulator.get("shutdown"), "", "the button would start a node that is off");
    bmc.boot_from_network_once(BootMode::Uefi).await.unwrap();
    assert_eq!(simulator.get("boot"), "pxe");
    bmc.power_on().await.unwrap();
    assert_eq!(bmc.is_on().await, Ok(true));
    bmc.shut_down().await.unwrap();
    assert_eq!((simulator.get("shutdown"), simulator.get("power")), ("1".into(), "1".into()));
    bmc.power_off().await.unwrap();
    assert_eq!(bmc.is_on().await, Ok(false));
}

#[tokio::test]
async fn a_refusal_is_a_fault_unless_the_power_is_as_wanted() {
    let simulator = Simulator::start();
    let mut bmc = admin(simulator.address);
    simulator.set("refuse-power", "");
    assert_eq!(bmc.power_on().await, Ok(()));
    simulator.set("stuck-power", "");
    assert_fault(bmc.power_off().await, Reason::BmcCommandFailed, "cannot power off");
}

#[tokio::test]
async fn an_override_that_does_not_read_back_is_a_fault() {
    let simulator = Simulator::start();
    simulator.set("stuck-boot", "");
    let outcome = admin(simulator.address).boot_from_network_once(BootMode::Legacy).await;
    assert_fault(outcome, Reason::BmcCommandFailed, "did not keep it");
}

#[tokio::test]
async fn a_refused_login_names_its_cause() {
    let simulator = Simulator::start();
    let cases = [
        ("admin", "guess", "password is wrong"),
        ("nobody", "secret", "user name"),
        ("admin", "longer than twenty bytes", "at most"),
    ];
    for (username, password, cause) in cases {
        let outcome = log_in(simulator.address, username, password).power_on().await;
        assert_fault(outcome, Reason::BmcLoginRefused, cause);
    }
    assert_eq!(simulator.get("power"), "0");
}

#[tokio::test]
async fn an_absent_or_silent_bmc_is_unreachable() {
    let closed = unused_address();
    assert_fault(admin(closed).is_on().await, Reason::BmcUnreachable, &closed.to_string());
    let silent = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    assert_fault(
        admin(silent.local_addr().unwrap()).is_on().await,
        Reason::BmcUnreachable,
        "does not answer",
    );
}

#[tokio::test]
async fn a_forgotten_session_is_replaced() {
    let mut simulator = Simulator::start();
    let mut bmc = admin(simulator.address);
    bmc.power_on().await.unwrap();
    simulator.restart();
    assert_eq!(bmc.is_on().await, Ok(true));
}

#[tokio::test]
async fn logging_out_frees_the_session() {
    const MORE_THAN_THE_SIMULATOR_HOLDS: usize = 70;
    let simulator = Simulator::start();
    let mut bmc = admin(simulator.address);
    for _ in 0..MORE_THAN_THE_SIMULATOR_HOLDS {
        assert_eq!(bmc.is_on().await, Ok(false));
        bmc.log_out().await.unwrap();
    }
}

#[tokio::test]
async fn the_first_reply_of_each_kind_may_be_lost() {
    let simulator = Simulator::start();
    let mut kinds = HashSet::new();
    let lossy = move |reply: &[u8]| if kinds.insert(reply[5]) { vec![] } else { vec![reply.to_vec()] };
    admin(forwarder(&simulator, lossy).await).power_on().await.unwrap();
    assert_eq!(simulator.get("power"), "1");
}

#[tokio::test]
async fn stale_and_cut_replies_are_not_taken_for_the_answer() {
    let simulator = Simulator::start();
    let mut earlier: Vec<Vec<u8>> = Vec::new();
    let noisy = move |reply: &[u8]| {
        earlier.push(reply.to_vec());
        (0..reply.len()).map(|length| reply[..length].to_vec()).chain(earlier.clone()).collect()
    };
    let mut bmc = admin(forwarder(&simulator, noisy).await);
    assert_eq!(bmc.is_on().await, Ok(false));
    simulator.set("power", "1");
    assert_eq!(bmc.is_on().await, Ok(true));
}

#[tokio::test]
async fn a_suite_that_gets_no_answer_is_not_tried_first_again() {
    const OPEN_SESSION_REPLY: u8 = 0x11;
    let (simulator, refusals) = (Simulator::start(), Arc::new(AtomicUsize::new(0)));
    let counted = refusals.clone();
    let hide_refusals = move |reply: &[u8]| {
        let is_refusal = reply[5] == OPEN_SESSION_REPLY && reply[17] != 0;
        counted.fetch_add(is_refusal.into(), Relaxed);
        if is_refusal { vec![] } else { vec![reply.to_vec()] }
    };
    let mut bmc = admin(forwarder(&simulator, hide_refusals).await);
    assert_eq!(bmc.is_on().await, Ok(false));
    assert_ne!(refusals.swap(0, Relaxed), 0);
    bmc.log_out().await.unwrap();
    assert_eq!(bmc.is_on().await, Ok(false));
    assert_eq!(refusals.load(Relaxed), 0);
}
