//! strace kills a program at each call that changes a file, one run for each.

use std::{fs, os::unix::process::ExitStatusExt, process::Stdio};

use jiff::Timestamp;
use multios::image::{BLOCK, Store, is_zero};

use crate::{
    programs::{Process, Shell},
    rig::{assert_holds, blocks, contents, files_in, name, patched},
};

/// Calls `attempt` with a prefix for a command line, until that has reached its end for each kind
/// of call. `attempt` says whether the program was killed. strace counts calls by thread.
fn at_each(calls: &[&str], mut attempt: impl FnMut(&str) -> bool) {
    for call in calls {
        let killer = |count| {
            format!("strace -f -o /dev/null -e trace={call} -e inject={call}:signal=KILL:when={count}")
        };
        let kills = (1..).take_while(|&count| attempt(&killer(count))).count();
        assert!(kills > 0, "{call} was never called");
    }
}

fn is_killed(shell: &Shell, line: &str) -> bool {
    let output = shell.run(line);
    let killed = output.status.signal() == Some(9);
    assert!(killed || output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    killed
}

const STORE_CALLS: &[&str] = &["write", "fdatasync", "fsync", "/^rename"];

fn open_store(shell: &Shell) -> Store {
    Store::open(shell.path("store")).unwrap()
}

#[test]
fn a_killed_write_leaves_no_half_disk_that_boots_and_the_next_one_finishes() {
    let old = blocks(0..900);
    let image = [blocks(400..700), blocks(2000..2100), vec![0; 100 * BLOCK], blocks(0..300)].concat();
    let shell = Shell::new();
    shell.pack("image", &image);
    let receive = |prefix: &str| {
        let sender = shell.serve("multios image send image --nodes 1");
        is_killed(
            &shell,
            &format!("{prefix} multios-agent receive --from {} --key-file key disk", sender.address),
        )
    };
    at_each(&["pwritev", "pwrite64", "fallocate", "fdatasync"], |killer| {
        shell.put("disk", &old);
        let killed = receive(killer);
        let left = fs::read(shell.path("disk")).unwrap();
        if left != old && !is_zero(&left[..BLOCK]) {
            assert_holds(&shell.path("disk"), &image);
        }
        receive("");
        assert_holds(&shell.path("disk"), &image);
        killed
    });
}

#[test]
fn a_write_outlives_a_killed_sender() {
    let (shell, image) = (Shell::new(), blocks(0..5000));
    shell.pack("image", &image);
    shell.put("disk", &vec![0xff; image.len()]);
    // The sender dies when it reads the pack that holds the end of the image.
    let mut packs = files_in(&shell.path("store/packs"));
    packs.sort_by_key(|pack| pack.metadata().unwrap().len());
    let killer = format!("strace -f -o /dev/null -P {} -e inject=pread64:signal=KILL", packs[0].display());
    let first = shell.serve(&format!("{killer} multios image send image --nodes 1"));
    let address = first.address.clone();
    let mut receive = shell.command(&format!("multios-agent receive --from {address} --key-file key disk"));
    let mut agent = Process(receive.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    assert!(first.outcome().is_err());
    shell.succeeds(&format!(
        "multios image send image --nodes 1 --store store --key-file key --listen {address}"
    ));
    assert!(agent.0.wait().unwrap().success());
    assert_holds(&shell.path("disk"), &image);
}

#[test]
fn a_killed_import_leaves_the_old_image_or_the_new() {
    let (old, new) = (blocks(0..100), blocks(50..200));
    at_each(STORE_CALLS, |killer| {
        let shell = Shell::new();
        shell.pack("image", &old);
        shell.put("new", &new);
        let killed =
            is_killed(&shell, &format!("{killer} multios image pack new --store store --name image"));
        open_store(&shell).prune(Timestamp::now(), &[]).unwrap();
        let found = shell.unpack("image");
        assert!(found == new || (killed && found == old));
        assert!(files_in(&shell.path("store/unfinished")).is_empty());
        killed
    });
}

#[test]
fn a_killed_collector_has_the_disk_if_it_said_so_and_the_next_one_finishes() {
    let base = blocks(0..600);
    let work = patched(&base, 200, &blocks(1000..1100));
    at_each(&STORE_CALLS[1..], |killer| {
        let shell = Shell::new();
        shell.pack("base", &base);
        shell.put("disk", &work);
        let collect = |prefix: &str| {
            let collector =
                shell.serve(&format!("{prefix} multios image collect work --base base --nodes 1"));
            if collector.address.is_empty() {
                return (true, String::new());
            }
            let mut save =
                shell.command(&format!("multios-agent save --to {} --key-file key disk", collector.address));
            let agent = Process(
                save.stdout(fs::File::create(shell.path("said")).unwrap())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap(),
            );
            let killed = collector.outcome().is_err();
            drop(agent);
            (killed, fs::read_to_string(shell.path("said")).unwrap())
        };
        let ((killed, said), store) = (collect(killer), open_store(&shell));
        store.prune(Timestamp::now(), &[]).unwrap();
        if let Some((_, digest)) = said.trim().rsplit_once("digest ") {
            assert!(contents(&store, name(digest), None) == work);
        }
        assert!(!collect("").0);
        assert!(shell.unpack("work --rank 0") == work);
        assert_holds(&shell.path("disk"), &work);
        killed
    });
}

#[test]
fn a_node_that_is_killed_in_its_save_saves_again() {
    let base = blocks(0..600);
    let work = [&base[..], &blocks(1000..3500)].concat();
    at_each(&["pread64", "/^(writev|sendto|sendmsg)$"], |killer| {
        let shell = Shell::new();
        shell.pack("base", &base);
        shell.put("disk", &work);
        let collector = shell.serve("multios image collect work --base base --nodes 2");
        let save =
            |rank| format!("multios-agent save --to {} --key-file key --rank {rank} disk", collector.address);
        let killed = is_killed(&shell, &format!("{killer} {}", save(0)));
        shell.succeeds(&save(0));
        shell.succeeds(&save(1));
        collector.outcome().unwrap();
        assert!(shell.unpack("work --rank 0") == work);
        killed
    });
}

#[test]
fn a_killed_collection_leaves_every_image_whole_or_gone() {
    let (base, other) = (blocks(0..100), blocks(500..600));
    let work = patched(&base, 20, &blocks(1000..1010));
    at_each(&["/^unlink", "fsync"], |killer| {
        let shell = Shell::new();
        let store = open_store(&shell);
        let [base, other] = [&base, &other].map(|bytes| store.pack(&bytes[..], None).unwrap().info.digest);
        let kept = store.pack(&work[..], Some(base)).unwrap().info.digest;
        store.set_name(&name("work"), kept, "").unwrap();
        store.set_name(&name("other"), other, "").unwrap();
        store.delete(&name("other"), Timestamp::UNIX_EPOCH).unwrap();

        let killed = is_killed(&shell, &format!("{killer} multios image prune --store store"));
        for image in [base, other].into_iter().filter(|&image| store.lease(image).is_ok()) {
            store.verify(image).unwrap();
        }
        shell.succeeds("multios image prune --store store");
        assert!(contents(&store, kept, None) == work);
        assert_eq!((files_in(&shell.path("store/packs")).len(), store.names().unwrap().len()), (2, 1));
        killed
    });
}
