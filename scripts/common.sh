# shellcheck shell=bash
# What the scripts in this folder share.

say() {
  printf '\n==> %s\n' "$*"
}

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || fail "this needs root or sudo"
    sudo --preserve-env=http_proxy,https_proxy,no_proxy "$@"
  fi
}
