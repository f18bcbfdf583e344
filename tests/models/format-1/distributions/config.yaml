data: {stream: auto}
estimator:
  type: tabular
  preset: balanced
  members: 2
  hidden_units: [16]
  dropout: 0.2
  curves: 5
  pieces: 5
  target_statistics: true
features:
  price: {type: numeric, scale: rank}
  colour: {type: categorical, one_hot: false, min_count: auto}
other_columns: ignore
ignore: []
head:
- {type: distribution, label: spend, loss_weight: 1.0, name: normal, family: normal, level: 0.9, samples: 0,
  log_probability: false}
- {type: distribution, label: spend, loss_weight: 1.0, name: gamma, family: gamma, level: 0.9, samples: 0,
  log_probability: false}
- {type: distribution, label: spend, loss_weight: 1.0, name: mixture, family: mixture, level: 0.9, samples: 0,
  log_probability: false}
training:
  epochs: 20
  batch_size: 32
  micro_batches: 1
  length_buckets: auto
  optimizer: {type: adamw, learning_rate: 0.0025, schedule: constant, warmup: 0.0, weight_decay: 0.05,
    beta_1: 0.9, beta_2: 0.95, epsilon: 1.0e-07}
  embedding_optimizer: auto
  validation_fraction: 0.2
  split: {}
  early_stopping: false
  refit: true
  averaging: 0.15
  sampling: shuffle
  checkpoint_seconds: 30.0
  seed: 0
  jit_compile: auto
  precision: auto
  strategy: auto
