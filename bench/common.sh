# shellcheck shell=bash
# What the measuring scripts share: a scratch folder, hosts on one bridge, throttled disks and a clock.
# All of it is removed when the script ends.

work=$(mktemp -d) tag=peer$$ devices=() throttle_group=
head -c 32 /dev/urandom | base64 >"$work/key"

clean_up() {
  local ns
  for ns in $(ip netns list | awk -v t="$tag-" 'index($1, t) == 1 {print $1}'); do
    ip netns pids "$ns" | xargs -r kill 2>/dev/null || true
    ip netns del "$ns"
  done
  ((${#devices[@]} == 0)) || losetup --detach "${devices[@]}"
  [[ ! -d $work/ram ]] || umount --lazy "$work/ram"
  [[ -z $throttle_group ]] || rmdir "$throttle_group"
  rm -rf "$work"
}
trap clean_up EXIT

# Host 0 is the server.
address() { echo "198.18.$(($1 / 200)).$(($1 % 200 + 1))"; }
on() { ip netns exec "$tag-$1" "${@:2}"; }
shape() { [[ $1 == none ]] || on "$2" tc qdisc add dev "$3" root tbf rate "$1" burst 256k latency 50ms; }
bytes() { on 0 cat "/sys/class/net/eth0/statistics/$1_bytes"; }

# build_network NODES RATE
build_network() {
  local i
  ip netns add "$tag-switch"
  on switch ip link add name br0 up type bridge mcast_snooping 0
  for i in $(seq 0 "$1"); do
    ip netns add "$tag-$i"
    on switch ip link add name "p$i" up master br0 type veth peer name eth0 netns "$tag-$i"
    on "$i" ip addr add "$(address "$i")/16" brd + dev eth0
    on "$i" ip link set eth0 up
    on "$i" ip route add 224.0.0.0/4 dev eth0
    shape "$2" "$i" eth0
    shape "$2" switch "p$i"
  done
}

wait_for_port() {
  local deadline=$((SECONDS + 20))
  until on "$1" ss -Hltn "sport = $2" | grep -q .; do
    ((SECONDS < deadline)) || { echo "nothing listens on port $2 of host $1" >&2 && exit 1; }
    sleep 0.01
  done
}

# What the two programs need to find each other.
export listen="--listen=198.18.0.1:9000" from="--from=198.18.0.1:9000" to="--to=198.18.0.1:9000" key="--key-file=$work/key"

# store_of IMAGE: the folder of a store that holds it under the name `image`. It is packed once for each build.
store_of() {
  if [[ ! $1.store -nt $(command -v multios) || ! $1.store -nt $1 ]]; then
    rm -rf "$1.store"
    multios image pack "$1" --store "$work/new.store" --name image >/dev/null
    mv "$work/new.store" "$1.store"
  fi
  echo "$1.store"
}

# add_device BYTES LIMIT: adds to `devices` a loop device in RAM that cannot offload zeroing.
# Commands run by `throttled` read and write it at LIMIT bytes a second each, or freely if that is "none".
add_device() {
  if [[ ! -d $work/ram ]]; then
    mkdir "$work/ram" && mount -t ramfs ramfs "$work/ram"
    throttle_group=/sys/fs/cgroup/blkio/$tag
    [[ -d /sys/fs/cgroup/blkio ]] || throttle_group=/sys/fs/cgroup/$tag
    mkdir "$throttle_group"
  fi
  local file=$work/ram/${#devices[@]} number
  truncate -s "$1" "$file"
  devices+=("$(losetup --find --show "$file")")
  number=$(cat "/sys/block/${devices[-1]#/dev/}/dev")
  if [[ $2 == none ]]; then
    return
  elif [[ -d /sys/fs/cgroup/blkio ]]; then
    echo "$number $2" | tee "$throttle_group"/blkio.throttle.{read,write}_bps_device >/dev/null
  else
    echo "$number rbps=$2 wbps=$2" >"$throttle_group/io.max"
  fi
}
throttled() (echo "$BASHPID" >"$throttle_group/cgroup.procs" && "$@")

# fill FILE BYTES ones|random
fill() {
  if [[ $3 == ones ]]; then head -c "$2" /dev/zero | tr '\0' '\377'; else noise "$2"; fi |
    dd of="$1" bs=4M iflag=fullblock conv=notrunc,fsync status=none
}
noise() { head -c "$1" /dev/zero | openssl enc -aes-128-ctr -K "$(openssl rand -hex 16)" -iv "$(openssl rand -hex 16)"; }

evict() {
  local file
  sync
  for file in "$@"; do dd if="$file" iflag=nocache count=0 status=none; done
}

# A file that is longer than the other must end in zeros.
same() { qemu-img compare -q -f raw -F raw "$1" "$2" || { echo "$2 differs from $1" >&2 && exit 1; }; }

wait_for_all() {
  local job
  for job in "$@"; do wait "$job"; done
}

calc() { awk "BEGIN { printf \"%.${2:-2}f\", $1 }"; }
