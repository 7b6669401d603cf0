# Test doubles of NVIDIA's driver and libraries, which LD_LIBRARY_PATH=$(DOUBLES) selects. doubles/calls.h lists
# their knobs. They are never installed.

DOUBLES := $(BUILD)/doubles
COMPUTING_DOUBLES := $(addprefix $(DOUBLES)/,libcublas.so.12 libcublas.so.13 libcudnn.so.9 libcufft.so.12 \
                                              libcusolver.so.12)
DOUBLE_LIBRARIES := $(addprefix $(DOUBLES)/,libcuda.so.1 libnvrtc.so.12 libnvrtc.so.13) $(COMPUTING_DOUBLES)
CUDA_12_DOUBLES := $(addprefix $(DOUBLES)/,libnvrtc.so.12 libcublas.so.12)
double_objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(addprefix tests/cuda/doubles/,$(1))))

# The other doubles call into the driver's, so nothing is hidden. A fortified longjmp refuses to change stacks.
$(BUILD)/tests/cuda/doubles/%.o: LINKAGE := -fPIC -fno-semantic-interposition -U_FORTIFY_SOURCE
$(BUILD)/tests/cuda/doubles/selftest/%.o: LINKAGE := -fPIC -fvisibility=hidden

# Their state lasts as long as the process, however often they are closed.
LINK_DOUBLE = mkdir -p $(@D) && $(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread \
              -Wl,-soname,$(@F),-Bsymbolic,-z,defs,-z,nodelete -o $@ $(filter %.o,$^) $(filter-out %.o,$^)

.PHONY: cuda-doubles test-cuda-doubles test-cuda-declarations

cuda-doubles: $(DOUBLE_LIBRARIES)

$(DOUBLES)/libcuda.so.1: $(call double_objects,calls.c driver/*.c)
	$(LINK_DOUBLE) -ldl

$(DOUBLES)/libnvrtc.so.12 $(DOUBLES)/libnvrtc.so.13: $(call double_objects,calls.c nvrtc/*.c)
	$(LINK_DOUBLE) -ldl

$(DOUBLES)/libcublas.so.12 $(DOUBLES)/libcublas.so.13: $(call double_objects,cublas/*.c)
$(DOUBLES)/libcudnn.so.9: $(call double_objects,cudnn/*.c)
$(DOUBLES)/libcufft.so.12: $(call double_objects,cufft/*.c)
$(DOUBLES)/libcusolver.so.12: $(call double_objects,cusolver/*.c)

$(COMPUTING_DOUBLES): $(call double_objects,library/*.c) $(DOUBLES)/libcuda.so.1
	$(LINK_DOUBLE) -Wl,-rpath,'$$ORIGIN' $(shell pkg-config --libs openblas) -lm

$(CUDA_12_DOUBLES): $(call double_objects,toolkits/12.c)
$(filter-out %/libcuda.so.1 $(CUDA_12_DOUBLES),$(DOUBLE_LIBRARIES)): $(call double_objects,toolkits/13.c)

$(call double_objects,nvrtc/sources.c): tests/cuda/doubles/nvrtc/prelude.hpp tests/cuda/doubles/module_abi.h

$(DOUBLES)/selftest: $(call double_objects,selftest/*.c)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lm -ldl -pthread $(shell pkg-config --libs check)

test-cuda-doubles: $(DOUBLES)/selftest $(DOUBLE_LIBRARIES)
	LD_LIBRARY_PATH=$(DOUBLES) $<

test-cuda-declarations:
	tests/cuda/declarations

-include $(patsubst %.o,%.d,$(call double_objects,*.c */*.c))
