# Tests of the CUDA back end: on the doubles, and on a real GPU.

CUDA_HOME ?= /usr/local/cuda
REAL_NVRTC := $(wildcard $(CUDA_HOME)/lib64/libnvrtc.so)
KIT ?= $(BUILD)/gpu-kit

# Each test run has a cache of its own, so that every kernel passes through the compilers.
ON_DOUBLES = cache=$$(mktemp -d); trap 'rm -rf "$$cache"' EXIT; \
             export LD_LIBRARY_PATH=$(abspath $(DOUBLES)) GTAPE_CACHE=$$cache DOUBLE_REAL_NVRTC=$(REAL_NVRTC);

.PHONY: test-cuda test-cuda-kernels test-cuda-samples test-cuda-cli conformance-cuda gpu-kit test-gpu

test-cuda: test-cuda-declarations test-cuda-doubles test-cuda-kernels test-cuda-samples test-cuda-cli
	@$(if $(REAL_NVRTC),,echo 'SKIPPED: with no toolkit in $(CUDA_HOME), the real NVRTC compiled no kernel')

test-cuda-kernels: $(BUILD)/unit-tests cuda-doubles
	$(ON_DOUBLES) DEVICE=cuda SHARE=0/16 CK_RUN_SUITE=singular_tests $<
	$(ON_DOUBLES) for suite in gpu gpu_library attention row_kernel; do DEVICE=cuda CK_RUN_SUITE=$${suite}_tests $< || exit; done

# Compiling takes most of the time, so this is a sample. SAMPLE=0/1 is the whole.
SAMPLE ?= 0/40
test-cuda-samples: $(BUILD)/unit-tests cuda-doubles
	$(ON_DOUBLES) for suite in op random_graph; do DEVICE=cuda SHARE=$(SAMPLE) CK_RUN_SUITE=$${suite}_tests $< || exit; done

test-cuda-cli: $(BUILD)/gtape cuda-doubles
	$(ON_DOUBLES) CASES=tests/cuda tests/cli/run $<

CONFORMANCE ?= core models flow saved public
conformance-cuda: $(BUILD)/gtape cuda-doubles
	$(ON_DOUBLES) echo 'device: cuda' >"$$cache/cuda.yaml"; unset DOUBLE_REAL_NVRTC; \
	    GTAPE_CONFIG=$$cache/cuda.yaml ../shared/conformance/run --gtape $< --timeout 900 $(CONFORMANCE)

# The programs, and each library that they load but the C library's own.
gpu-kit: $(BUILD)/gtape $(BUILD)/unit-tests
	rm -rf $(KIT) && mkdir -p $(KIT)/lib
	cp -r $^ tests/cuda/run-gpu tests/bench testdata $(KIT)
	strip -g $(KIT)/gtape $(KIT)/unit-tests
	cp -L $$($(CC) -print-file-name=libopenblas.so.0) $(KIT)/lib
	cp -L $$(ldd $^ $(KIT)/lib/* | awk '/=>/ && $$1 !~ /^lib(c|m|mvec|dl|pthread|rt|gcc_s)\./ { print $$3 }' | sort -u) $(KIT)/lib

# On a machine that cannot build, it runs a kit that was brought there.
test-gpu: $(if $(shell command -v protoc-c),gpu-kit)
	$(KIT)/run-gpu $(PARTS)
