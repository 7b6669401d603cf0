# The command under failing allocations, and the conformance cases under the sanitizers and on several threads.

.PHONY: test-faults test-faults-itemized conformance-sanitized conformance-threads $(BUILD)/sanitized/gtape

test: test-faults

$(BUILD)/faults.so: tests/faults/shim.c
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -g -fPIC -shared -o $@ $< -ldl

RUN_FAULTS = SHIM=$(abspath $(BUILD)/faults.so) CASES=tests/faults tests/cli/run $< $(WORDS)

test-faults: $(BUILD)/gtape $(BUILD)/faults.so
	$(RUN_FAULTS)

# Arenas take memory a chunk at a time. This one takes each item alone, so every one of them fails once; that is slow.
$(BUILD)/gtape-itemized: lib/base/arena.c $(COMMAND) $(filter-out $(API) %/base/arena.o,$(LIBRARY))
	$(CC) $(LANGUAGE) $(INCLUDES) $(CFLAGS) $(LDFLAGS) -DFIRST_CHUNK=0 -o $@ $^ $(LIBS)

test-faults-itemized: $(BUILD)/gtape-itemized $(BUILD)/faults.so
	$(RUN_FAULTS)

# CONFORMANCE_OPTIONS may hold the beginnings of cases' names, and --jobs.
RUN_CONFORMANCE = ../shared/conformance/run --timeout 300 $(CONFORMANCE_OPTIONS)

# The vector loops are sanitized too, but without -O3, under which they would take minutes to compile.
$(BUILD)/sanitized/gtape:
	+$(MAKE) --no-print-directory BUILD=$(@D) VECTOR_FLAGS='$(filter-out -O3,$(VECTOR_FLAGS))' \
	    CFLAGS='-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all' $@

# Reports go to files, since a case may expect a failure, or hide one in a pipe or in a batch's worker.
conformance-sanitized: $(BUILD)/sanitized/gtape
	reports=$$(mktemp -d); trap 'rm -rf "$$reports"' EXIT; options=exitcode=99:log_path=$$reports/report; \
	    ASAN_OPTIONS=$$options:allocator_may_return_null=1 UBSAN_OPTIONS=$$options:print_stacktrace=1 \
	    $(RUN_CONFORMANCE) --gtape $<; status=$$?; ! grep -rh '' "$$reports" && exit $$status

conformance-threads: $(BUILD)/gtape
	config=$$(mktemp); trap 'rm -f "$$config"' EXIT; for threads in 1 2 7; do \
	    echo "threads: $$threads" | tee "$$config"; GTAPE_CONFIG=$$config $(RUN_CONFORMANCE) --gtape $< || exit; done
