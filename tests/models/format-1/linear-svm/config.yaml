data: {stream: auto}
estimator: {type: linear, l1: 0.0001, l2: 0.001}
features:
  price: {type: numeric, scale: standard}
  age: {type: numeric, scale: log}
  colour: {type: categorical, one_hot: false, min_count: auto}
  tint:
    type: categorical
    source: colour
    one_hot: true
    vocabulary: [red]
    min_count: auto
  user: {type: hashed, dimension: 4, one_hot: false, buckets: 50}
  shelf: {type: identity, one_hot: false, buckets: 6, out_of_range: error}
  age_group:
    type: bucketized
    source: age
    one_hot: false
    boundaries: [30.0, 50.0]
  price_range: {type: bucketized, source: price, one_hot: false, buckets: 4}
  age_by_colour:
    type: crossed
    one_hot: false
    sources: [age_group, colour]
    buckets: 40
other_columns: ignore
ignore: []
head: {type: binary, label: bought, loss_weight: 1.0, loss: hinge, positive: 'yes'}
training:
  epochs: 12
  batch_size: 32
  micro_batches: 1
  length_buckets: auto
  optimizer: {type: ftrl, learning_rate: 0.2, schedule: constant, warmup: 0.0, initial_accumulator: 0.0001}
  embedding_optimizer: auto
  validation_fraction: 0.1
  split: {}
  early_stopping: false
  refit: false
  averaging: 0.0
  sampling: shuffle
  checkpoint_seconds: 30.0
  seed: 0
  jit_compile: auto
  precision: auto
  strategy: auto
