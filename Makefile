# `make` builds build/gtape. `make setup` first installs what that needs; README.md lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := build-essential pkg-config protobuf-c-compiler libprotobuf-c-dev libopenblas-pthread-dev libyaml-dev \
            libjansson-dev zlib1g-dev libpng-dev libjpeg62-turbo-dev libicu-dev libre2-9 libfarmhash0 \
            libhighwayhash0 check
TEST_PACKAGES := openmpi-bin parallel
LINT_PACKAGES := clang-format clang-tidy mandoc

# Ops share function types, so most leave a parameter unused; tables leave most fields zero.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wno-unused-parameter \
            -Wno-missing-field-initializers $(if $(WERROR),-Werror)
# Tensors of integers wrap, as TensorFlow's do. Nothing is contracted into an FMA unless a kernel asks for it.
LANGUAGE := -std=c11 -D_GNU_SOURCE -pthread -fwrapv -fno-math-errno -ffp-contract=off
INCLUDES = -Ilib -I. -I$(BUILD) $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I openblas))
COMPILE = $(CC) $(LANGUAGE) $(LINKAGE) $(INCLUDES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LIBS := -lprotobuf-c -lyaml -ljansson -lz -lm -ldl -pthread
TEST_LIBS = -lpng -ljpeg $(shell pkg-config --libs check)

# kernels/cpu/vector is compiled once for each instruction set; the program picks one when it starts.
ISAS := baseline
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)),)
ISAS += avx2 avx512
LIBS += -lmvec
endif
ISA_FLAGS_avx2 := -mavx2 -mfma
ISA_FLAGS_avx512 := -mavx512f -mavx512vl -mavx512bw -mavx512dq -mfma -mprefer-vector-width=512
VECTOR_FLAGS := -O3 -fno-trapping-math -fno-strict-aliasing

PROTO_HEADERS := $(patsubst %.proto,$(BUILD)/%.pb-c.h,$(wildcard proto/*.proto))
GENERATED := $(PROTO_HEADERS) $(BUILD)/op_families.h $(BUILD)/onnx_families.h $(BUILD)/case_tables.h $(BUILD)/test_suites.h $(BUILD)/cuda_headers.h
VECTOR_SOURCES := $(wildcard kernels/cpu/vector/*.c)
SOURCES := $(filter-out $(VECTOR_SOURCES),$(sort $(shell find lib kernels -name '*.c')))
TEST_SOURCES := $(filter-out tests/bindings/% tests/cuda/% tests/faults/% tests/fuzz/%,$(wildcard tests/*/*.c))
LIBRARY := $(SOURCES:%.c=$(BUILD)/%.o) $(PROTO_HEADERS:.h=.o) \
           $(foreach isa,$(ISAS),$(VECTOR_SOURCES:%.c=$(BUILD)/%.$(isa).o))
COMMAND := $(patsubst %.c,$(BUILD)/%.o,$(wildcard cmd/gtape/*.c))
TESTS := $(TEST_SOURCES:%.c=$(BUILD)/%.o)
OWN_CODE := $(shell find cmd lib kernels tests -name '*.[ch]' -o -name '*.inc' -o -name '*.cuh')

.PHONY: all setup setup-lint demo test test-cpu test-units test-cli bench lint format clean
.DELETE_ON_ERROR:
.SECONDARY: $(PROTO_HEADERS) $(PROTO_HEADERS:.h=.c)

all: $(BUILD)/gtape

$(BUILD)/gtape: $(COMMAND) $(filter-out $(BUILD)/lib/api/%,$(LIBRARY))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/unit-tests: $(TESTS) $(LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(TEST_LIBS)

# In `make -j setup test`, nothing is built until the packages are there.
$(BUILD)/proto/%.pb-c.c $(BUILD)/proto/%.pb-c.h: proto/%.proto | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD) $<

$(BUILD)/proto/%.o: $(BUILD)/proto/%.c | $(PROTO_HEADERS)
	$(CC) $(LINKAGE) -I$(BUILD) $(CFLAGS) -c -o $@ $<

# $(call list_names,MACRO,PATTERN,FILES) defines MACRO(X) as X(name) for each line of FILES that PATTERN finds a name in.
define list_names
@mkdir -p $(@D)
@new=$@.$$$$; { echo '#define $(1)(X) \'; sed -n 's/^$(2).*/X(\1) \\/p' $(sort $(3)); echo; } > $$new; \
    if cmp -s $$new $@; then rm $$new; else mv $$new $@; fi
endef

$(BUILD)/op_families.h: $(filter lib/ops/%,$(SOURCES)) $(wildcard lib/ops/*/)
	$(call list_names,OP_FAMILIES,const Op \([a-z_]*\)\[\],$(filter %.c,$^))

$(BUILD)/onnx_families.h: $(wildcard lib/onnx/import/ops/*.c) lib/onnx/import/ops
	$(call list_names,ONNX_FAMILIES,const OnnxOperator \([a-z_]*\)\[\],$(filter %.c,$^))

$(BUILD)/case_tables.h: $(wildcard tests/cases/*.c) tests/cases
	$(call list_names,CASE_TABLES,const OpCase \([a-z_]*\)\[\],$(filter %.c,$^))

$(BUILD)/test_suites.h: $(wildcard tests/*/test_*.c tests/*/)
	$(call list_names,TEST_SUITES,void \([a-z_]*_tests\).TCase,$(filter %.c,$^))

# The GPU's kernels are compiled at run time, so the program holds their headers: CUDA_HEADERS(X) is X(name, text).
CUDA_HEADERS := $(wildcard kernels/cuda/device/*.cuh kernels/math/*.h) \
                kernels/cuda/block.h lib/step/random.h lib/tensor/half.h

$(BUILD)/cuda_headers.h: $(CUDA_HEADERS)
	@mkdir -p $(@D)
	@{ echo '#define CUDA_HEADERS(X) \'; for header in $(sort $^); do \
	    echo "X(\"$${header#lib/}\", \\"; sed 's/[\\"?]/\\&/g; s/.*/"&\\n" \\/' $$header; echo ') \'; done; echo; } > $@

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

define vector_rule
$(BUILD)/%.$(1).o: %.c | $(PROTO_HEADERS)
	@mkdir -p $$(@D)
	$$(COMPILE) $(VECTOR_FLAGS) $(ISA_FLAGS_$(1)) -DISA=$(1) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call vector_rule,$(isa))))

define install_missing
@missing=$$(for package in $(1); do \
    dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; done); \
if [ -n "$$missing" ]; then \
    sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
    $$sudo apt-get update && \
    $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $$missing; \
fi
endef

setup:
	$(call install_missing,$(PACKAGES) $(if $(filter test,$(MAKECMDGOALS)),$(TEST_PACKAGES)))

setup-lint:
	$(call install_missing,$(LINT_PACKAGES))

demo: $(BUILD)/gtape
	$< grad testdata/spirals.pb --of 'probabilities[:,0]' --wrt points,output/bias --feed 'points=[[0.1,0.4],[-0.6,0.2]]' --with-outputs

test: test-cpu test-cuda

test-cpu: test-units test-cli

test-units: $(BUILD)/unit-tests
	$<

test-cli: $(BUILD)/gtape
	tests/cli/run $(BUILD)/gtape
	docs/write-ops $(BUILD)/gtape | diff docs/ops.md - || { echo 'run: make docs/ops.md'; false; }

# PYTHON may be one that has TensorFlow or PyTorch. BENCH chooses among the benchmarks.
bench: $(BUILD)/gtape
	$(or $(PYTHON),python3) tests/bench/run $< $(BENCH)

docs/ops.md: $(BUILD)/gtape docs/write-ops docs/ops-left-out.tsv
	docs/write-ops $< > $@

include library.mk
include tests/fuzz/fuzz.mk
include packaging/package.mk
include tests/manual/tests.mk
include tests/cuda/doubles.mk
include tests/cuda/tests.mk
include tests/faults/tests.mk
include tests/tensorflow/tests.mk
include tests/onnx/answers.mk
include tests/onnxruntime/tests.mk
include tests/slurm/tests.mk
include tests/openmp/tests.mk

lint: $(patsubst %,$(BUILD)/%.tidy,$(filter %.c,$(OWN_CODE)))
	clang-format --dry-run -Werror $(OWN_CODE)
	mandoc -T lint -W warning man/*

$(BUILD)/%.tidy: % .clang-tidy $(filter-out %.c,$(OWN_CODE)) | $(GENERATED)
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(LANGUAGE) $(INCLUDES) $(WARNINGS) \
	    $(if $(filter $(VECTOR_SOURCES),$<),-DISA=$(lastword $(ISAS)) $(ISA_FLAGS_$(lastword $(ISAS))))
	@touch $@

format:
	clang-format -i $(OWN_CODE)

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(LIBRARY) $(COMMAND) $(TESTS))
