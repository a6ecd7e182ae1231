# Builds libamdpatch, and installs it with its header and its pkg-config file. docs/c.md has the commands.

PREFIX = /usr/local
LIBDIR = $(PREFIX)/lib
# The folder in which Cargo has put the two libraries.
BUILD = $(or $(CARGO_TARGET_DIR),../target)/release
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../Cargo.toml)

.PHONY: all install

all:
	cargo build --release --locked --package amdpatch-capi

# This does not build, because it often runs as root, who may have no Rust.
install:
	@case "$(PREFIX)" in /*) ;; *) echo "PREFIX must be an absolute path" >&2; exit 1;; esac
	@test -f "$(BUILD)/libamdpatch.so" || { echo "$(BUILD) has no libamdpatch.so; run make first" >&2; exit 1; }
	install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 include/amdpatch.h "$(DESTDIR)$(PREFIX)/include"
	install -m 644 "$(BUILD)/libamdpatch.a" "$(DESTDIR)$(LIBDIR)"
	install -m 755 "$(BUILD)/libamdpatch.so" "$(DESTDIR)$(LIBDIR)"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@VERSION@|$(VERSION)|' amdpatch.pc.in \
		>"$(DESTDIR)$(LIBDIR)/pkgconfig/amdpatch.pc"
	chmod 644 "$(DESTDIR)$(LIBDIR)/pkgconfig/amdpatch.pc"
