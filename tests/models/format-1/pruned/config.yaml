data: {stream: auto}
estimator:
  type: dnn
  hidden_units: [128, 64]
  activation: relu
  dropout: 0.0
  batch_norm: false
features:
  price: {type: numeric, scale: standard}
  colour: {type: categorical, one_hot: false, min_count: auto}
other_columns: ignore
ignore: []
head: {type: multiclass, label: size, loss_weight: 1.0, loss: softmax_cross_entropy, label_smoothing: 0.0}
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
pruning:
  sparsity: 0.7
  structure: blocks
  block: [4, 1]
  n: 2
  m: 4
  ranking: layer
  schedule: polynomial
  initial_sparsity: 0.0
  power: 3.0
  end: 0.6
