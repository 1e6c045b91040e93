# Builds each folder here into $(BIN)/libgk-NAME.so, if its library is found. See runtime/plugin.h.

PKG_CONFIG ?= pkg-config
arrow_PACKAGE := 'parquet >= 23'
hdf5_PACKAGE := hdf5
isal_PACKAGE := libisal
simdjson_PACKAGE := simdjson
zip_PACKAGE := libzip

sources_of = $(filter src/plugins/$(1)/%,$(PLUGIN_SOURCES))
ask = $(shell $(PKG_CONFIG) $(2) $($(1)_PACKAGE) 2>/dev/null)
PLUGIN_NAMES := $(foreach name,arrow hdf5 isal simdjson zip,$(if $(call sources_of,$(name)),$(name)))
$(foreach name,$(PLUGIN_NAMES),\
	$(eval $(name)_CFLAGS := $(patsubst -I%,-isystem %,$(call ask,$(name),--cflags)))\
	$(eval $(name)_LIBS := $(call ask,$(name),--libs)))

# pyarrow's libraries are on no search path, so they are linked into a folder beside the plugin, and
# are installed with it, as is their licence.
ifeq ($(origin ARROW_DIR)-$(arrow_LIBS),undefined-)
ARROW_DIR := $(wildcard build/arrow/pyarrow)
endif
ifneq ($(ARROW_DIR),)
ARROW_LIBRARIES := $(abspath $(wildcard $(ARROW_DIR)/libparquet.so.* $(ARROW_DIR)/libarrow.so.*))
ARROW_LICENCE := $(abspath $(wildcard $(ARROW_DIR)/../pyarrow-*.dist-info/licenses/*.txt))
$(if $(ARROW_LIBRARIES),,$(error ARROW_DIR must be pyarrow's folder, but has no libarrow.so.*))
arrow_CFLAGS := -isystem $(ARROW_DIR)/include
arrow_LIBS := $(ARROW_LIBRARIES) -Xlinker -rpath='$$ORIGIN/arrow'
endif

PLUGINS := $(foreach name,$(PLUGIN_NAMES),$(if $($(name)_LIBS),$(BIN)/libgk-$(name).so))
all: $(PLUGINS)

define plugin_rules
$(BIN)/libgk-$(1).so: $(call object_of,$(call sources_of,$(1)))
$(BUILD)/src/plugins/$(1)/%.o: HOST_FLAGS += -fPIC -fvisibility=hidden $($(1)_CFLAGS)
$(call object_of,$(call sources_of,$(1))): $(BUILD)/$(1).flags
$(BUILD)/$(1).flags: FORCE
	$$(call record,$$($(1)_CFLAGS) $$(filter -l% /%,$$($(1)_LIBS)))
endef
$(foreach name,$(PLUGIN_NAMES),$(eval $(call plugin_rules,$(name))))
$(BUILD)/src/plugins/%.o: CXX_STANDARD := c++20

# With -z defs, a call into gk fails here and not when the plugin loads. Sanitizers make such calls.
$(PLUGINS): $(BIN)/libgk-%.so:
	@mkdir -p $(@D)
	$(if $(filter arrow,$*),rm -rf $(BIN)/arrow $(if $(ARROW_DIR),&& mkdir $(BIN)/arrow && \
		ln -s $(ARROW_LIBRARIES) $(ARROW_LICENCE) $(BIN)/arrow))
	$(if $(filter %.cpp,$(call sources_of,$*)),$(CXX),$(CC)) $(LDFLAGS) -shared -pthread \
		$(or $(SANITIZER_FLAGS),-z defs) -o $@ $^ $($*_LIBS)

# The tools are the same with and without it, so a run without --mpi never loads MPI.
MPICC ?= mpicc
all: $(if $(filter 1 yes,$(MPI)),$(BIN)/libgk-mpi.so)
$(BIN)/libgk-mpi.so: src/plugins/mpi/transport.c src/runtime/transport.h
	@command -v $(MPICC) >/dev/null || { echo 'MPI=1 needs $(MPICC), from libopenmpi-dev' >&2; false; }
	@mkdir -p $(@D)
	$(MPICC) -std=c11 $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared -o $@ $<

.PHONY: plugin-flags
plugin-flags: # for scripts/lint
	@echo $(foreach name,$(PLUGIN_NAMES),$($(name)_CFLAGS))

-include $(patsubst %.o,%.d,$(call object_of,$(PLUGIN_SOURCES)))
