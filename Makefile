.PHONY: demo test setup lint bench crds tools

demo: setup
	scripts/demo

test: tools
	scripts/test

# Puts `multios` on PATH, as a link to this checkout's build.
setup: tools
	cargo build --locked
	scripts/link

lint: tools
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	git grep --untracked -lzE '^#(!.*[/ ](ba)?sh$$| shellcheck shell=)' -- ':!*.md' ':!*.rs' | xargs -0 shellcheck -x

bench: tools
	cargo build --locked --release
	bench/run

crds:
	cargo run -- crds --output crds

tools:
	scripts/setup
