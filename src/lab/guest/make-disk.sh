#!/bin/sh
# Makes a disk that boots on BIOS and UEFI, without mounting anything.
# Usage: make-disk.sh NAME KERNEL INITRAMFS, which writes NAME.raw.
set -eu
name=$1 kernel=$2 initramfs=$3
disk=$name.raw
grub=/usr/lib/grub/i386-pc
modules="part_gpt fat linux"

truncate -s 96M "$disk"
sgdisk -n 1:1M:+1M -t 1:ef02 -n 2:2M:+64M -t 2:ef00 -n 3:66M:+24M -c 3:data "$disk"
mke2fs -q -F -t ext4 -L data -E offset=$((66 << 20)),nodiscard "$disk" 24M

cat >"$name.cfg" <<END
linux /vmlinuz console=ttyS0,115200 quiet panic=0 lab_image=$name
initrd /initrd
boot
END
# shellcheck disable=SC2086 # $modules is a list
{
  grub-mkimage -O i386-pc -p '(hd0,gpt2)/' -c "$name.cfg" -o "$name.core" biosdisk $modules
  grub-mkimage -O x86_64-efi -p / -c "$name.cfg" -o "$name.efi" $modules
}

esp=$disk@@2M
mformat -i "$esp" -T $((64 << 11)) -h 64 -s 32 ::
mmd -i "$esp" ::EFI ::EFI/BOOT
mcopy -i "$esp" "$name.efi" ::EFI/BOOT/BOOTX64.EFI
mcopy -i "$esp" "$kernel" ::vmlinuz
mcopy -i "$esp" "$initramfs" ::initrd

put() {
  dd of="$disk" seek="$1" oflag=seek_bytes conv=notrunc status=none
}
# The boot sector names the core's first sector, 2048, and that one names the next.
head -c 440 "$grub/boot.img" | put 0
printf '\000\010' | put $((0x5c))
put $((1 << 20)) <"$name.core"
printf '\001\010' | put $(((1 << 20) + 0x1f4))
rm "$name.cfg" "$name.core" "$name.efi"
