# The command on Debian's OpenMP build of OpenBLAS. That is only unpacked, so the system's own stays the default.

.PHONY: test-openmp

$(BUILD)/openmp:
	rm -rf $@.new && mkdir -p $@.new
	cd $@.new && apt-get download libopenblas0-openmp && dpkg -x ./*.deb .
	mv $@.new $@

test-openmp: $(BUILD)/gtape $(BUILD)/openmp
	LD_LIBRARY_PATH=$$(echo $(abspath $(BUILD))/openmp/usr/lib/*/openblas-openmp) CASES=tests/openmp tests/cli/run $<
