# make manual   the man page and the bash completion, in build/share/; make install includes them
#
# The harness writes both, so plain `make` leaves them out. To install a cross build, name a harness
# that runs here with MANUAL_FROM=PATH, or do without them with MANUAL_FROM= (empty).

MANUAL_FROM ?= $(HARNESS)
MAN_PAGE := $(BUILD)/share/memsys-harness.1
COMPLETION := $(BUILD)/share/memsys-harness
ifneq ($(MANUAL_FROM),)
INSTALL_MAN += $(MAN_PAGE)
INSTALL_COMPLETION += $(COMPLETION)
endif

.PHONY: manual
manual: $(MAN_PAGE) $(COMPLETION)

$(MAN_PAGE) $(COMPLETION): $(MANUAL_FROM)
	mkdir -p $(@D)
	$(MANUAL_FROM) $(if $(filter %.1,$@),manual,completion) >$@ || { \
		echo 'Cannot write $(@F). In a cross build, give MANUAL_FROM=PATH of a harness that runs here, or MANUAL_FROM= to do without.' >&2; \
		exit 2; }
