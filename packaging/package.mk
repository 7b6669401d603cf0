# Installing gtape, packing it, and the tests that it builds and installs elsewhere.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
DOCDIR ?= $(PREFIX)/share/doc/gtape

RELEASE := $(shell sed -n 's/^\#define VERSION "\(.*\)"/\1/p' cmd/gtape/main.c)
DOCS := $(wildcard docs/*.md docs/*.png) CHANGELOG.md
MAN_PAGES := $(foreach page,$(notdir $(wildcard man/*)),$(PREFIX)/share/man/man$(subst .,,$(suffix $(page)))/$(page))
INSTALLED := $(PREFIX)/bin/gtape $(PREFIX)/include/gtape.h $(MAN_PAGES) $(addprefix $(DOCDIR)/,$(notdir $(DOCS))) \
             $(addprefix $(LIBDIR)/,$(SONAME) libgtape.so libgtape.a pkgconfig/gtape.pc) $(BASHDIR)/gtape $(ZSHDIR)/_gtape

.PHONY: install uninstall dist deb test-install test-bare test-clang test-cross $(BUILD)/gtape.pc

library: $(BUILD)/gtape.pc

# Always written, since PREFIX may have changed.
$(BUILD)/gtape.pc:
	@mkdir -p $(@D)
	@rm -f $@
	@printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR)' 'includedir=$${prefix}/include' '' 'Name: gtape' \
	    'Description: A gradient tape for TensorFlow ops and models' 'Version: $(RELEASE)' \
	    'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -lgtape' 'Libs.private: $(API_LIBS)' > $@

install: $(BUILD)/gtape library
	install -D -t '$(DESTDIR)$(PREFIX)/bin' $(BUILD)/gtape
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include' lib/gtape.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(BUILD)/$(SONAME) $(BUILD)/libgtape.a
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libgtape.so'
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)/pkgconfig' $(BUILD)/gtape.pc
	install -D -m 644 packaging/completion.bash '$(DESTDIR)$(BASHDIR)/gtape'
	install -D -m 644 packaging/completion.zsh '$(DESTDIR)$(ZSHDIR)/_gtape'
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)' $(DOCS)
	for page in $(MAN_PAGES); do install -D -m 644 man/$${page##*/} '$(DESTDIR)'$$page || exit; done

uninstall:
	rm -f $(foreach file,$(INSTALLED),'$(DESTDIR)$(file)')
	if [ -d '$(DESTDIR)$(DOCDIR)' ]; then rmdir --ignore-fail-on-non-empty '$(DESTDIR)$(DOCDIR)'; fi

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=gtape-$(RELEASE)/ -o $(BUILD)/gtape-$(RELEASE).tar.gz HEAD

deb: $(BUILD)/gtape library
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/gtape PREFIX=/usr ZSHDIR=/usr/share/zsh/vendor-completions \
	    LIBDIR=/usr/lib/$$(dpkg-architecture -q DEB_HOST_MULTIARCH)
	packaging/make-deb $(BUILD)/deb $(RELEASE) $(BUILD)

test-install:
	$(call install_missing,$(PACKAGES) git zsh)
	tests/package/install

test-bare:
	$(call install_missing,git debootstrap)
	tests/package/bare

test-clang:
	$(call install_missing,$(PACKAGES) clang)
	$(MAKE) BUILD=$(BUILD)/clang CC=clang WERROR=1 all $(BUILD)/clang/unit-tests cuda-doubles demo

test-cross: $(BUILD)/gtape
	$(call install_missing,gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
	+tests/package/cross $(BUILD) $(filter lib%,$(PACKAGES)) zlib1g-dev
