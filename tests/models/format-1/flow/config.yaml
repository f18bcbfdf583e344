data: {stream: auto}
estimator:
  type: dnn
  hidden_units: [16]
  activation: relu
  dropout: 0.0
  batch_norm: false
features:
  price: {type: numeric, scale: standard}
  colour: {type: categorical, one_hot: false, min_count: auto}
other_columns: ignore
ignore: []
head:
  type: distribution
  label: [spend, visits]
  loss_weight: 1.0
  family: flow
  layers: 2
  level: 0.9
  samples: 0
  log_probability: false
training:
  epochs: 12
  batch_size: 32
  micro_batches: 1
  length_buckets: auto
  optimizer: {type: adam, learning_rate: 0.02, schedule: constant, warmup: 0.0, beta_1: 0.9, beta_2: 0.999,
    epsilon: 1.0e-07}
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
