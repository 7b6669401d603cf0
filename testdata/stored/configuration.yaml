device: cpu
threads: 2
memory_limit: 1GiB
max_iterations: 1000
seed: 7
precision: float64
check: {rtol: 1.0e-3, atol: 1.0e-6}
gradients:
  Round: Identity
