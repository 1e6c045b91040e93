# make            the tools, in bin/; CPU-only unless a CUDA Toolkit 12 or later is found
# make CUDA=no    the same without the GPU back ends; CUDA=yes insists on them
# make MPI=1      also the library that --mpi loads, which needs mpicc
# make test       build everything and run the tests
# make lint       run the formatters' checks and the linters
# make install    copy the tools, man pages and completions under $(DESTDIR)$(PREFIX)
# make uninstall  remove them
# make dist       a tarball of the last commit, in build/
# make deb        a Debian package, in build/
#
# SANITIZE=address,undefined or SANITIZE=thread builds CPU-only with clang and those sanitizers.
# Give such a build its own BUILD and BIN.
# CUDA_TARGETS lists the cards to compile for: sm_89 is machine code, and compute_80 is PTX.
# ARROW_DIR is a pyarrow folder to take Apache Arrow from, in place of scripts/fetch-arrow's.
# WERROR=1 makes warnings errors, as CI does. Developers can keep such settings in config.mk.

-include config.mk
ifdef SANITIZE
CC := clang
CXX := clang++
CFLAGS ?= -O1 -gline-tables-only
CXXFLAGS ?= $(CFLAGS)
CUDA := no
endif
BUILD ?= build
BIN ?= bin
PREFIX ?= /usr/local
CUDA ?= auto
ifndef NVCC
NVCC := $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
endif

ifeq ($(filter $(CUDA),auto yes no),)
$(error CUDA must be auto, yes or no)
endif
ifneq ($(filter-out clean lint uninstall dist plugin-%,$(or $(MAKECMDGOALS),all)),)
CUDA_PROBE := $(if $(filter no,$(CUDA)),CUDA=no was given,\
	$(shell scripts/probe-cuda '$(BUILD)/cuda-probe' '$(NVCC)' '$(CXX)'))
WITH_CUDA := $(if $(filter yes,$(firstword $(CUDA_PROBE))),yes,no)
ifeq ($(CUDA)-$(WITH_CUDA),yes-no)
$(error CUDA=yes, but $(strip $(CUDA_PROBE)))
else ifeq ($(WITH_CUDA),no)
$(info Building CPU-only tools: $(strip $(CUDA_PROBE)).)
endif
endif

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra $(if $(filter 1 yes,$(WERROR)),-Werror)
INCLUDES := -I. -Isrc -D_GNU_SOURCE
# Results are defined to the bit, so no compiler may fuse a multiply and an add on its own.
HOST_FLAGS := $(INCLUDES) $(WARNINGS) -ffp-contract=off -pthread -MMD -MP
ifdef SANITIZE
SANITIZER_FLAGS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
# Unrolled, each kernel's checks would take a minute to compile.
HOST_FLAGS += $(SANITIZER_FLAGS) -mllvm -pragma-unroll-threshold=0 -Wno-pass-failed
# Tracing the kernels' arithmetic would only slow a fuzzer.
$(BUILD)/kernels/%.o: HOST_FLAGS += -fno-sanitize=fuzzer-no-link
endif
ifeq "$(SANITIZE)" "address,undefined"
# The tests spend less time in this code than optimising it would take.
SELDOM_RUN := cmd device model plugins algo/metrics algo/score algo/train/cross_validation \
	$(addprefix table/,arrow columns jsonl libsvm members sparse text/layout vec)
$(foreach folder,$(SELDOM_RUN),$(BUILD)/src/$(folder)/%.o): CFLAGS += -O0
endif
NVCC_FLAGS := $(INCLUDES) -std=c++17 -O3 -lineinfo -fmad=false -MMD -MP \
	$(if $(filter -Werror,$(WARNINGS)),-Werror all-warnings) \
	$(addprefix -Xcompiler=,$(WARNINGS) -ffp-contract=off)
# Any other card compiles the PTX when it first starts, which takes seconds.
ifeq ($(WITH_CUDA)-$(origin CUDA_TARGETS),yes-undefined)
CUDA_TARGETS := $(filter sm_75 sm_80 sm_90 sm_100 sm_120,$(shell $(NVCC) --list-gpu-code)) compute_80
endif
comma := ,
gencode = $(if $(filter sm_% compute_%,$(1)),-gencode arch=$(1:sm_%=compute_%)$(comma)code=$(1),$(1))
LIBS := -lz -lzstd -lutf8proc -lm -ldl -pthread $(LDLIBS) $(SANITIZER_FLAGS)

# The lower layers' tests can be built from those layers alone.
GK_LAYERS ?= src kernels
SOURCES := $(sort $(shell find $(GK_LAYERS) -name '*.c' -o -name '*.cpp' -o -name '*.cu'))
PLUGIN_SOURCES := $(filter src/plugins/%,$(SOURCES))
SOURCES := $(filter-out src/plugins/%,$(SOURCES))
ifeq ($(WITH_CUDA),yes)
SOURCES := $(filter-out kernels/cuda/absent.c,$(SOURCES))
LIBS += $(filter-out yes,$(CUDA_PROBE)) -lcudart_static -lrt
else
SOURCES := $(filter-out %.cu,$(SOURCES))
endif

object_of = $(addprefix $(BUILD)/,$(addsuffix .o,$(basename $(1))))
TEST_SOURCES := $(filter %_test.c %_test.cu,$(SOURCES))
FUZZ_SOURCES := $(filter %_fuzz.c,$(SOURCES))
FUZZ_SUPPORT := $(filter %fuzzing.c,$(SOURCES))
TOOL_SOURCES := $(filter-out $(TEST_SOURCES),$(filter src/cmd/gk-%.c,$(SOURCES)))
# A folder's CUDA files are compiled as one, since the toolkit's headers take most of the time.
# Hopper's own instructions exist on no other card, so files that use them stay apart.
needs_hopper = $(filter sm90_%,$(notdir $(1)))
CUDA_PARTS := $(foreach file,$(filter-out $(TEST_SOURCES),$(filter %.cu,$(SOURCES))),\
	$(if $(call needs_hopper,$(file)),,$(file)))
CUDA_UNITS := $(patsubst %,$(BUILD)/%unified.cu,$(sort $(dir $(CUDA_PARTS))))
LIBRARY_OBJECTS := $(CUDA_UNITS:.cu=.o) $(call object_of,\
	$(filter-out $(TEST_SOURCES) $(FUZZ_SOURCES) $(FUZZ_SUPPORT) $(TOOL_SOURCES) $(CUDA_PARTS),$(SOURCES)))
TOOLS := $(TOOL_SOURCES:src/cmd/%.c=$(BIN)/%)
TESTS := $(addprefix $(BUILD)/,$(basename $(TEST_SOURCES)))
FUZZERS := $(addprefix $(BUILD)/,$(basename $(FUZZ_SOURCES)))
LIBRARY := $(BUILD)/libgk.a

.PHONY: all test-programs fuzzers test lint install uninstall dist deb clean FORCE
.DELETE_ON_ERROR:
all: # the plugins come first, since the slowest object is among them
# Only a sanitizer's build links the fuzzers, but any can show that they still compile.
test-programs: $(TESTS) $(call object_of,$(FUZZ_SOURCES))
fuzzers: $(FUZZERS) # see scripts/fuzz

test: all test-programs
	@GK_BIN='$(BIN)' GK_BUILD='$(BUILD)' scripts/test/run

lint:
	@scripts/lint

INSTALL_SETTINGS = BIN='$(BIN)' DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)'
install: all
	@$(INSTALL_SETTINGS) packaging/install

uninstall:
	@$(INSTALL_SETTINGS) packaging/install --remove

dist:
	@packaging/dist '$(BUILD)'

deb: all
	@BIN='$(BIN)' packaging/deb '$(BUILD)'

clean:
	rm -rf $(BUILD) $(TOOLS) $(BIN)/libgk-*.so $(BIN)/arrow

# These files change only when their settings do. So switching CUDA or deleting a source relinks
# everything, and a build for one card is never taken for a build for all.
record = @mkdir -p $(@D); echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@
$(BUILD)/libgk.members: FORCE
	$(call record,$(LIBRARY_OBJECTS))

$(BUILD)/cuda.targets: FORCE
	$(call record,$(CUDA_TARGETS))

INCLUDE_LINE := \#include "%s" // NOLINT(bugprone-suspicious-include)\n
unify = @mkdir -p $(@D); printf '$(INCLUDE_LINE)' $(1) >$@.new; cmp -s $@.new $@ && rm $@.new || mv $@.new $@
$(CUDA_UNITS): $(BUILD)/%/unified.cu: FORCE
	$(call unify,$(filter $(wildcard $*/*.cu),$(CUDA_PARTS)))

$(LIBRARY): $(LIBRARY_OBJECTS) $(BUILD)/libgk.members
	rm -f $@ && $(AR) qcs $@ $(LIBRARY_OBJECTS)

# A sanitizer would send a plugin's exceptions to the static copy of the unwinder, which aborts.
$(TOOLS): $(BIN)/%: $(BUILD)/src/cmd/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) $(if $(SANITIZE),,-static-libstdc++ -static-libgcc) -o $@ $^ $(LIBS)

$(TESTS): %: %.o $(LIBRARY)
	$(CXX) $(LDFLAGS) -o $@ $^ $(LIBS)

# The linker sends calls of NAME to each __wrap_NAME that the harness defines.
WRAPPED = $(sort $(shell sed -n 's/.*__wrap_\([a-z_]*\).*/\1/p' $(FUZZ_SUPPORT)))
$(FUZZERS): %: %.o $(call object_of,$(FUZZ_SUPPORT)) $(LIBRARY)
	$(CXX) $(LDFLAGS) -fsanitize=fuzzer $(WRAPPED:%=-Xlinker --wrap=%) -o $@ $^ $(LIBS)
	$(if $(PLUGINS),ln -sfn $(abspath $(PLUGINS) $(BIN)/arrow) $(@D))

# GCC's -O2 leaves loops of unknown length scalar.
$(BUILD)/kernels/ref/minibatch%.o: HOST_FLAGS += -ftree-vectorize -fno-trapping-math
# A square root that may set errno stays scalar too.
$(BUILD)/src/algo/metrics/internal/silhouette.o: HOST_FLAGS += -fno-math-errno
$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(HOST_FLAGS) $(CPPFLAGS) $(CXXFLAGS) -c -o $@ $<

targets_of = $(if $(call needs_hopper,$(1)),sm_90a,$(CUDA_TARGETS))
define nvcc
@mkdir -p $(@D)
$(NVCC) $(NVCC_FLAGS) $(foreach target,$(call targets_of,$<),$(call gencode,$(target))) $(1) -o $@ $<
endef
$(BUILD)/%.o: %.cu $(BUILD)/cuda.targets
	$(call nvcc,-c)

# gcc takes the parts for headers, in which it warns of anonymous namespaces.
$(CUDA_UNITS:.cu=.o): %.o: %.cu $(BUILD)/cuda.targets
	$(call nvcc,-Xcompiler=-Wno-subobject-linkage -c)

# Device code alone, which shows that a file compiles in half the time.
$(CUDA_UNITS:.cu=.ptx): %.ptx: %.cu
	$(call nvcc,-ptx)

include src/plugins/plugins.mk
all: $(TOOLS)
-include $(patsubst %.o,%.d,$(call object_of,$(SOURCES)) $(CUDA_UNITS:.cu=.o))
