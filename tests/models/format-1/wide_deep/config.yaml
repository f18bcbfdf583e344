data: {stream: auto}
estimator:
  type: wide_deep
  hidden_units: [16]
  activation: relu
  dropout: 0.0
  batch_norm: false
  l1: 0.0
  l2: 0.0
  wide: [price, age, colour, tint, user, shelf, age_group, price_range, age_by_colour]
  deep: [price, age, colour, tint, user, shelf, age_group, price_range]
  wide_optimizer: {type: ftrl, learning_rate: 0.05, schedule: constant, warmup: 0.0, initial_accumulator: 0.0001}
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
head: {type: multiclass, label: size, loss_weight: 1.0, loss: softmax_cross_entropy, label_smoothing: 0.1}
training:
  epochs: 12
  batch_size: 32
  micro_batches: 1
  length_buckets: auto
  optimizer: {type: nadam, learning_rate: 0.02, schedule: constant, warmup: 0.0, beta_1: 0.9, beta_2: 0.999,
    epsilon: 1.0e-07}
  embedding_optimizer: {type: lazy_nadam, learning_rate: 0.02, schedule: constant, warmup: 0.0, beta_1: 0.9,
    beta_2: 0.999, epsilon: 1.0e-07}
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
