//! Builds from a made-up kernel package. The end-to-end tests boot a real one.

use std::{
    path::Path,
    process::{Command, Output},
};

use multios::netboot::environment::{self, Kernel};
use tempfile::TempDir;

/// `module PATH DEPENDENCIES [COMPRESSOR]` makes an ELF file with a module's `.modinfo` section.
const PACKAGE: &str = r#"
module() {
    file=usr/lib/modules/6.12.0-10/kernel/$1.ko
    mkdir -p "$(dirname "$file")"
    printf '.section .modinfo\n.asciz "alias=test:%s*"\n.asciz "depends=%s"\n' "${1##*/}" "$2" | as -o "$file"
    [ -z "$3" ] || $3 "$file"
}
module drivers/net/ethernet/acme/card helper-core,base xz
module drivers/ata/disk '' 'zstd -q --rm'
module lib/helper-core base gzip
module lib/base ''
module sound/beeper base
mkdir boot usr/lib/modules/6.12.0-9 usr/lib/modules/6.13.0-1
for version in 6.12.0-9 6.12.0-10; do
    { head -c 514 /dev/zero; printf 'HdrS\0\0\0\0\0\0\0\0\020\0%s (builder)' $version; } > boot/vmlinuz-$version
done
"#;

fn shell(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn package() -> TempDir {
    let root = TempDir::new().unwrap();
    shell(root.path(), PACKAGE);
    root
}

fn build(root: &TempDir, arguments: &str) -> Output {
    let mut multios = Command::new(env!("CARGO_BIN_EXE_multios"));
    multios.args(["environment", "build", "--output", "out"]).args(arguments.split(' '));
    multios.current_dir(root).output().unwrap()
}

#[test]
fn the_newest_kernel_that_has_an_image_is_taken() {
    let root = package();
    assert_eq!(Kernel::newest_under(root.path()).unwrap().image, root.path().join("boot/vmlinuz-6.12.0-10"));
}

#[test]
fn the_agent_runs_in_the_environment_and_modprobe_finds_the_drivers() {
    let root = package();
    let output = build(&root, "--root .");
    assert!(output.status.success(), "{output:?}");
    environment::check(&root.path().join("out")).unwrap();

    let unpack =
        "mkdir tree; zstd -dc out/initramfs | cpio --quiet -i -D tree; cd tree/lib/modules; ls 6.12.0-10";
    assert_eq!(
        shell(root.path(), unpack),
        "base.ko\ncard.ko\ndisk.ko\nhelper_core.ko\nmodules.alias\nmodules.dep\n"
    );
    let inside = |command| shell(root.path(), &format!("unshare --map-root-user --root tree {command}"));
    assert!(inside("/init --version").starts_with("multios-agent "));

    shell(root.path(), r#"ln -s 6.12.0-10 "tree/lib/modules/$(uname -r)""#);
    let plan = inside("/sbin/modprobe -D test:card-rev2");
    let order: Vec<_> = plan.lines().filter_map(|line| line.trim().rsplit('/').next()).collect();
    assert_eq!(order, ["base.ko", "helper_core.ko", "card.ko"]);
}

#[test]
fn bad_input_is_named_and_leaves_no_environment() {
    let root = package();
    let modules = "--modules usr/lib/modules/6.12.0-10";
    let refused = |arguments: &str, cause: &str| {
        let output = build(&root, arguments);
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
        assert!(!root.path().join("out").exists());
    };
    refused("--root boot", "has no kernel with modules");
    refused(&format!("--kernel boot/vmlinuz-6.12.0-9 {modules}"), "the modules are for 6.12.0-10");
    refused(&format!("--kernel /bin/sh {modules}"), "is not an x86 Linux kernel");
    refused("--root . --agent boot/vmlinuz-6.12.0-9", "is not a 64-bit Linux program");
    shell(root.path(), "rm usr/lib/modules/*/kernel/lib/base.ko");
    refused("--root .", "a driver needs base");
}
