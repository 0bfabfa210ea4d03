//! The commands that work without Kubernetes, with good input and bad.

use crate::{
    programs::{Server, Shell},
    rig::{assert_holds, blocks, files_in, patched},
};

fn receive(sender: &Server, key: &str, disk: &str) -> String {
    format!("multios-agent receive --from {} --key-file {key} {disk}", sender.address)
}

#[test]
fn an_image_is_packed_shown_deleted_recovered_and_pruned() {
    let (shell, base) = (Shell::new(), blocks(0..600));
    let work = [&patched(&base, 7, &blocks(900..1000))[..], b"an odd tail"].concat();
    shell.pack("base", &base);
    shell.put("work", &work);
    shell.succeeds("multios image pack work --store store --name work --base base");
    let shown = shell.succeeds("multios image show work --store store");
    assert!(shown.contains("Parent:    base") && shown.contains("Own size:  40"), "{shown}");

    shell.succeeds("multios image delete work --store store");
    assert!(shell.succeeds("multios image list --store store").contains("deleted, kept until"));
    shell.fails("multios image verify work --store store", "no image named work");
    shell.succeeds("multios image prune --store store");
    shell.succeeds("multios image recover work --store store");
    shell.succeeds("multios image verify work --store store");
    assert!(shell.unpack("work") == work);
    assert!(shell.run("multios image unpack work --store store --output -").stdout == work);

    shell.succeeds("multios image delete work --store store --for-good");
    shell.succeeds("multios image prune --store store");
    assert_eq!(files_in(&shell.path("store/packs")).len(), 1);
}

#[test]
fn a_bad_source_is_named_and_replaces_nothing() {
    let (shell, image) = (Shell::new(), blocks(0..10));
    shell.pack("image", &image);
    let mut truncated = vec![0; 1024];
    truncated[512..520].copy_from_slice(b"EFI PART");
    truncated[545] = 8;
    let sources: [(&[u8], &str); 4] =
        [(&truncated, "truncated"), (b"", "empty"), (b"QFI\xfb\0\0\0\x03", "qcow2"), (b"<html>", "HTML")];
    for (bytes, cause) in sources {
        shell.put("bad", bytes);
        shell.fails("multios image pack bad --store store --name image", cause);
    }
    shell.fails("multios image pack missing --store store --name image", "cannot open missing");
    shell.fails("multios image pack store --store store --name image", "directory");
    shell.fails("multios image pack source --store store --name image --base typo", "no image named typo");
    shell.fails("multios image unpack image --store typo --output out", "no image store at typo");
    assert!(shell.unpack("image") == image);
}

#[test]
fn a_key_is_read_as_people_save_it_and_a_wrong_one_is_refused() {
    let (shell, image, old) = (Shell::new(), blocks(0..50), blocks(100..160));
    shell.pack("image", &image);
    for key in
        ["a shared\nsecret", "a shared\r\nsecret\r\n", "\u{feff}a shared\nsecret\n\n", " a shared \nsecret "]
    {
        let sender = shell.serve("multios image send image --nodes 1");
        shell.put("disk", &old);
        for (bad, cause) in [("another secret", "does not accept this key"), ("\n", "is empty")] {
            shell.put("copy", bad.as_bytes());
            shell.fails(&receive(&sender, "copy", "disk"), cause);
        }
        assert_holds(&shell.path("disk"), &old);
        shell.put("copy", key.as_bytes());
        shell.succeeds(&receive(&sender, "copy", "disk"));
        sender.outcome().unwrap();
        assert_holds(&shell.path("disk"), &image);
    }
}

#[test]
fn the_sender_names_the_nodes_that_failed_or_never_came() {
    let (shell, small) = (Shell::new(), blocks(100..149));
    shell.pack("image", &blocks(0..50));
    shell.put("small", &small);
    let sender = shell.serve("multios image send image --nodes 3 --gather 0s --wait 3s");
    shell.fails(&receive(&sender, "key", "small"), "too small");
    shell.fails(&receive(&sender, "key", "typo"), "does not exist");
    let errors = sender.outcome().unwrap_err();
    for cause in ["small is too small", "typo does not exist", "1 node(s) never connected"] {
        assert!(errors.contains(cause), "{errors}");
    }
    assert_holds(&shell.path("small"), &small);
    assert!(!shell.path("typo").exists());
}

#[test]
fn a_collector_keeps_the_ranks_that_came_and_names_the_rest() {
    let (shell, base) = (Shell::new(), blocks(0..50));
    let work = patched(&base, 3, &blocks(90..95));
    shell.pack("base", &base);
    shell.put("disk", &work);
    let collector = shell.serve("multios image collect work --base base --nodes 2 --wait 1s");
    shell.succeeds(&format!("multios-agent save --to {} --key-file key --rank 1 disk", collector.address));
    assert!(collector.outcome().unwrap_err().contains("rank 0: it did not finish"));
    assert!(shell.unpack("work --rank 0") == base && shell.unpack("work --rank 1") == work);
    assert!(shell.succeeds("multios image show work --store store").contains("stale"));
}
