#!/bin/sh
# Process 1 of the lab's images. The kernel passes on $lab_image from its command line.
export PATH=/bin
mkdir -p /proc /sys /dev /data /tmp /var/run /var/log
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts
mount -t devpts devpts /dev/pts
modprobe -qa virtio_pci virtio_blk virtio_net evdev button

# acpid runs /etc/acpi/PWRF/00000080 when the power button is pressed.
acpid
mount -t ext4 -o sync /dev/vda3 /data

ip link set lo up
ip link set eth0 up
hostname unnamed
udhcpc -b -i eth0 -t 10 -T 1 -A 2 -s /etc/lease >/dev/null 2>&1

firmware=BIOS
[ -d /sys/firmware/efi ] && firmware=UEFI
echo "MultiOS lab image \"${lab_image:?}\" is up on $(hostname) ($firmware)" | tee /etc/motd
# The probe comes last: once it answers, the line above has been printed.
dropbear -s
exec init
