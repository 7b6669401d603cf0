checks:
  - model: ../branch_v*.pb
    order: 2
  - model: ../affine
    signature: serving_default
    of: y
    wrt: ['@trainable', '!*/bias']
    feed: {x: [5, 7]}
    require: [finite, numeric, nonzero]
    rtol: 1.0e-3
    timeout: 60
  - {model: ../power_v2.pb, feed: {x: 2, n: 4}, claim: {x: 32}}
