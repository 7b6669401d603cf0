# The trials' emitted graphs, in TensorFlow itself. PYTHON must have it. WORDS chooses graphs by their titles.

.PHONY: test-tensorflow

test-tensorflow: $(BUILD)/unit-tests
	rm -rf $(BUILD)/specimens
	mkdir $(BUILD)/specimens
	for suite in op random_graph loop linalg; do SPECIMENS=$(BUILD)/specimens CK_RUN_SUITE=$${suite}_tests $< || exit; done
	$(or $(PYTHON),python3) tests/tensorflow/run $(BUILD)/specimens $(WORDS)
