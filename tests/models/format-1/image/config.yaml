data: {stream: auto}
estimator:
  type: wide_deep
  hidden_units: [16]
  activation: relu
  dropout: 0.0
  batch_norm: false
  l1: 0.0
  l2: 0.0
  wide: [price, colour]
  deep: [photo, price, colour]
  wide_optimizer: {type: ftrl, learning_rate: 0.05, schedule: constant, warmup: 0.0, initial_accumulator: 0.0001}
features:
  photo:
    type: image
    size: auto
    resize: stretch
    greyscale: auto
    flip: both
    brightness: 0.1
    tower: convolutional
    filters: [4, 8]
    dimension: 64
  price: {type: numeric, scale: standard}
  colour: {type: categorical, one_hot: false, min_count: auto}
other_columns: ignore
ignore: []
head: {type: binary, label: bought, loss_weight: 1.0, loss: log_loss, positive: 'yes'}
training:
  epochs: 12
  batch_size: 32
  micro_batches: 1
  length_buckets: auto
  optimizer: {type: muon, learning_rate: 0.006, schedule: linear, warmup: 0.03, weight_decay: 0.02, beta_1: 0.9,
    beta_2: 0.98, epsilon: 1.0e-07, momentum: 0.9}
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
