#!/bin/sh
# udhcpc runs this with the lease in its environment.
if [ "$1" = bound ]; then
  busybox ip address flush dev "${interface:?}"
  busybox ip address add "${ip:?}/${mask:?}" dev "$interface"
  [ -z "${hostname:-}" ] || [ -z "${lab_image:-}" ] || hostname "$hostname"
fi
