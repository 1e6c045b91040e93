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

# A plugin's C++ files are compiled as one, since their libraries' headers take most of the time.
# clang's analyser goes into the files that a source of this name includes.
unified_of = $(if $(filter %.cpp,$(call sources_of,$(1))),$(BUILD)/src/plugins/$(1)/UnifiedSource.cpp)
objects_of = $(call object_of,$(filter %.c,$(call sources_of,$(1)))) $(patsubst %.cpp,%.o,$(call unified_of,$(1)))
UNIFIED := $(foreach name,$(PLUGIN_NAMES),$(call unified_of,$(name)))
$(UNIFIED): $(BUILD)/src/plugins/%/UnifiedSource.cpp: FORCE
	$(call unify,$(filter %.cpp,$(call sources_of,$*)))

# make puts off whatever waits for a FORCE, so the slowest objects would otherwise be built last.
$(LIBRARY_OBJECTS): | $(UNIFIED) $(PLUGIN_NAMES:%=$(BUILD)/%.flags)

# gcc takes those files for headers, in which it warns of anonymous namespaces.
$(UNIFIED:.cpp=.o): %.o: %.cpp
	$(CXX) -std=c++20 $(HOST_FLAGS) -Wno-unknown-warning-option -Wno-subobject-linkage \
		$(CPPFLAGS) $(CXXFLAGS) -c -o $@ $<

define plugin_rules
$(BIN)/libgk-$(1).so: $(call objects_of,$(1))
$(BUILD)/src/plugins/$(1)/%.o: HOST_FLAGS += -fPIC -fvisibility=hidden $($(1)_CFLAGS)
$(call objects_of,$(1)): $(BUILD)/$(1).flags
$(BUILD)/$(1).flags: FORCE
	$$(call record,$$($(1)_CFLAGS) $$(filter -l% /%,$$($(1)_LIBS)))
endef
$(foreach name,$(PLUGIN_NAMES),$(eval $(call plugin_rules,$(name))))

# With -z defs, a call into gk fails here and not when the plugin loads. Sanitizers make such calls.
$(PLUGINS): $(BIN)/libgk-%.so:
	@mkdir -p $(@D)
	$(if $(filter arrow,$*),rm -rf $(BIN)/arrow $(if $(ARROW_DIR),&& mkdir $(BIN)/arrow && \
		ln -s $(ARROW_LIBRARIES) $(ARROW_LICENCE) $(BIN)/arrow))
	$(if $(call unified_of,$*),$(CXX),$(CC)) $(LDFLAGS) -shared -pthread \
		$(or $(SANITIZER_FLAGS),-z defs) -o $@ $^ $($*_LIBS)

# The tools are the same with and without it, so a run without --mpi never loads MPI.
MPICC ?= mpicc
all: $(if $(filter 1 yes,$(MPI)),$(BIN)/libgk-mpi.so)
$(BIN)/libgk-mpi.so: src/plugins/mpi/transport.c src/runtime/transport.h
	@command -v $(MPICC) >/dev/null || { echo 'MPI=1 needs $(MPICC), from libopenmpi-dev' >&2; false; }
	@mkdir -p $(@D)
	$(MPICC) -std=c11 $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared -o $@ $<

# For scripts/lint.
.PHONY: plugin-flags plugin-units
plugin-units: $(UNIFIED)
	@printf '%s\n' $^

plugin-flags:
	@echo $(foreach name,$(PLUGIN_NAMES),$($(name)_CFLAGS))

-include $(patsubst %.o,%.d,$(foreach name,$(PLUGIN_NAMES),$(call objects_of,$(name))))
