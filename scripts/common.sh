# shellcheck shell=bash
# What the scripts in this folder share.

# What is not a package goes here, where the lab looks too: see src/lab/programs.rs.
export tools=/usr/local/lib/multios-lab

# The folder of the debug build.
built() {
  cargo metadata --no-deps --format-version 1 | sed -E 's|.*"target_directory":"([^"]*)".*|\1/debug|'
}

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
