# make install, make uninstall   PREFIX (/usr/local), and DESTDIR for staging
# make install-library           the library alone, which needs only libdw-dev and libiberty-dev to build
# make dist                      a source archive of the files that git tracks, in build/
#
# Other parts add files to INSTALL_PRIVATE, INSTALL_TRACES, INSTALL_MAN and INSTALL_COMPLETION. The
# harness finds them relative to itself, so the layout under PREFIX is fixed and may be moved whole.

PREFIX ?= /usr/local
INSTALL ?= install
DIST_NAME := memsys-$(VERSION)
PUBLIC_HEADERS := $(wildcard allocators/include/memsys/*.h)
WORKLOAD_HEADERS := $(addprefix bench/workloads/,work.h workload.h sizes.h)

installed = $(call quote,$(DESTDIR)$(PREFIX)/$(1))
# install_files MODE,FOLDER,FILES
install_files = $(if $(strip $(3)),$(INSTALL) -d $(call installed,$(2)) && \
	$(INSTALL) -m $(1) $(3) $(call installed,$(2)))
# remove_files FOLDER,FILES
remove_files = rm -f $(foreach file,$(notdir $(2)),$(call installed,$(1)/$(file)))
check_prefix = case $(call quote,$(PREFIX)) in /* | '') ;; *) \
	echo 'PREFIX must be an absolute path, as in PREFIX=$$HOME/.local' >&2; exit 2 ;; esac

.PHONY: install install-library uninstall dist

# pkg-config can only add flags for --static, and -lmemsys prefers the shared library. So memsys.pc
# adds a folder that holds the archive alone, ahead of the flags that it takes from memsys-shared.pc.
PC_FILES := $(BUILD)/memsys.pc $(BUILD)/memsys-shared.pc
$(BUILD)/memsys.pc: PC_LINES = 'Requires: memsys-shared = $(VERSION)' \
	'Libs.private: -L$${libdir}/memsys/static -pthread -ldl'
$(BUILD)/memsys-shared.pc: PC_LINES = 'Cflags: $(strip -I$${includedir} $(FEATURE_FLAGS))' \
	'Libs: -L$${libdir} -lmemsys'
$(PC_FILES): FORCE
	$(check_prefix)
	mkdir -p $(@D)
	rm -f $@
	{ printf 'prefix=%s\n' $(call quote,$(PREFIX)) | sed 's/[ "#\\'"'"']/\\&/g'; \
	printf '%s\n' 'includedir=$${prefix}/include' 'libdir=$${prefix}/lib' '' 'Name: $(basename $(@F))' \
		'Description: A counted memory system over swappable allocators' 'Version: $(VERSION)' \
		$(PC_LINES); } >$@

CMAKE_FILES := $(BUILD)/memsys-config.cmake $(BUILD)/memsys-config-version.cmake
$(CMAKE_FILES): $(BUILD)/%: mk/%.in $(BUILD)/flags allocators/include/memsys/core.h
	sed 's/@VERSION@/$(VERSION)/; s/@SONAME@/$(SONAME)/; s/@DEFINITIONS@/$(FEATURE_FLAGS:-D%=%)/' $< >$@

install-library: library $(PC_FILES) $(CMAKE_FILES)
	$(call install_files,644,include,allocators/include/memsys.h)
	$(call install_files,644,include/memsys,$(PUBLIC_HEADERS))
	$(call install_files,644,lib,$(STATIC_LIBRARY) $(BUILD)/lib/$(SONAME))
	ln -sf $(SONAME) $(call installed,lib/libmemsys.so)
	$(INSTALL) -d $(call installed,lib/memsys/static)
	ln -sf ../../libmemsys.a $(call installed,lib/memsys/static/libmemsys.a)
	$(call install_files,644,lib/pkgconfig,$(PC_FILES))
	$(call install_files,644,lib/cmake/memsys,$(CMAKE_FILES))

# The lists are complete only when every part has been read.
.SECONDEXPANSION:
install: install-library $(HARNESS) $$(INSTALL_PRIVATE) $$(INSTALL_TRACES) $$(INSTALL_MAN) \
		$$(INSTALL_COMPLETION)
	$(call install_files,644,include/memsys,$(WORKLOAD_HEADERS))
	$(call install_files,755,bin,$(HARNESS))
	$(call install_files,755,lib/memsys,$(INSTALL_PRIVATE))
	$(call install_files,644,share/memsys/traces,$(INSTALL_TRACES))
	$(call install_files,644,share/man/man1,$(INSTALL_MAN))
	$(call install_files,644,share/bash-completion/completions,$(INSTALL_COMPLETION))

uninstall:
	$(check_prefix)
	$(call remove_files,include,memsys.h)
	$(call remove_files,include/memsys,$(PUBLIC_HEADERS) $(WORKLOAD_HEADERS))
	$(call remove_files,lib,libmemsys.a libmemsys.so $(SONAME))
	$(call remove_files,lib/memsys/static,libmemsys.a)
	$(call remove_files,lib/pkgconfig,$(PC_FILES))
	$(call remove_files,lib/cmake/memsys,$(CMAKE_FILES))
	$(call remove_files,bin,$(HARNESS))
	$(call remove_files,lib/memsys,$(INSTALL_PRIVATE))
	$(call remove_files,share/memsys/traces,$(INSTALL_TRACES))
	$(call remove_files,share/man/man1,$(INSTALL_MAN))
	$(call remove_files,share/bash-completion/completions,$(INSTALL_COMPLETION))
	for folder in $(foreach own,include/memsys lib/memsys/static lib/memsys lib/cmake/memsys \
		share/memsys/traces share/memsys,$(call installed,$(own))); do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; \
	done

# Outside a checkout, as in an unpacked archive, it takes all but what a build or a run writes.
dist:
	mkdir -p $(BUILD)
	if [ -e .git ]; then git ls-files -z; else \
		find . \( -path ./build -o -samefile $(BUILD) -o -path './results/*' ! -name baseline.csv \) \
			-prune -o ! -type d -printf '%P\0' | LC_ALL=C sort -z; fi >$(BUILD)/dist-files
	tar --null -T $(BUILD)/dist-files --owner=0 --group=0 --numeric-owner \
		--transform 's|^|$(DIST_NAME)/|S' -czf $(BUILD)/$(DIST_NAME).tar.gz.new
	mv $(BUILD)/$(DIST_NAME).tar.gz.new $(BUILD)/$(DIST_NAME).tar.gz
	echo $(BUILD)/$(DIST_NAME).tar.gz
