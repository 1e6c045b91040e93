# make            the tools, in bin/
# make CUDA=no    the same without the GPU back ends, even where nvcc is found

BUILD ?= build
BIN ?= bin
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA ?= $(if $(NVCC),yes,no)

CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
INCLUDES := -I. -Isrc -D_GNU_SOURCE
# Results are defined to the bit, so no compiler may fuse a multiply and an add on its own.
HOST_FLAGS := $(INCLUDES) $(WARNINGS) -ffp-contract=off -pthread -MMD -MP
NVCC_FLAGS := $(INCLUDES) -std=c++17 -O3 -lineinfo -fmad=false -Werror all-warnings -MMD -MP \
	-Xcompiler -Wall,-Wextra,-Werror,-ffp-contract=off
CUDA_TARGETS ?= -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80 \
	-gencode arch=compute_90,code=sm_90 -gencode arch=compute_80,code=compute_80
LIBS := -lz -lzstd -lm -pthread

SOURCES := $(shell find src kernels -name '*.c' -o -name '*.cpp' -o -name '*.cu')
ifeq ($(CUDA),yes)
SOURCES := $(filter-out kernels/cuda/absent.c,$(SOURCES))
LIBS += -L$(dir $(realpath $(NVCC)))../lib64 -lcudart_static -ldl -lrt
else
SOURCES := $(filter-out %.cu,$(SOURCES))
endif

TEST_SOURCES := $(filter %_test.c %_test.cu,$(SOURCES))
TOOL_SOURCES := $(filter src/cmd/gk-%.c,$(SOURCES))
LIBRARY_SOURCES := $(filter-out $(TEST_SOURCES) $(TOOL_SOURCES),$(SOURCES))
TOOLS := $(TOOL_SOURCES:src/cmd/%.c=$(BIN)/%)
TESTS := $(addprefix $(BUILD)/,$(basename $(TEST_SOURCES)))
LIBRARY := $(BUILD)/libgk-cuda-$(CUDA).a
object_of = $(addprefix $(BUILD)/,$(addsuffix .o,$(basename $(1))))

.PHONY: all test-programs clean
.SECONDARY:
all: $(TOOLS)
test-programs: $(TESTS)

$(LIBRARY): $(call object_of,$(LIBRARY_SOURCES))
	rm -f $@ && $(AR) qcs $@ $^

$(BIN)/%: $(BUILD)/src/cmd/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CXX) $(LDFLAGS) -static-libstdc++ -static-libgcc -o $@ $^ $(LIBS)

$(BUILD)/%_test: $(BUILD)/%_test.o $(LIBRARY)
	$(CXX) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(HOST_FLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(HOST_FLAGS) $(CXXFLAGS) -c -o $@ $<

$(BUILD)/kernels/cuda/sm90_%.o: CUDA_TARGETS := -gencode arch=compute_90a,code=sm_90a
$(BUILD)/%.o: %.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) $(CUDA_TARGETS) -c -o $@ $<

clean:
	rm -rf $(BUILD) $(BIN)

-include $(patsubst %.o,%.d,$(call object_of,$(SOURCES)))
