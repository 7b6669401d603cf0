# `--shard auto` under a real Slurm, which runs on this machine for as long as the tests do.

SLURM_PACKAGES := slurmctld slurmd slurm-client munge iproute2 openmpi-bin

.PHONY: setup-slurm test-slurm

setup-slurm:
	$(call install_missing,$(SLURM_PACKAGES))

test-slurm: $(BUILD)/gtape setup-slurm
	$$([ "$$(id -u)" = 0 ] || echo sudo) tests/slurm/cluster env CASES=tests/slurm tests/cli/run $< $(WORDS)
