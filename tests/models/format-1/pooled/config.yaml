data: {stream: auto}
estimator:
  type: pooled
  encoder: {type: gru, layers: 1, bidirectional: true}
  units: 8
  dropout: 0.3
  hidden_units: [64]
features:
  tag_list: {type: multi_valued, max_length: 512, truncate: false, one_hot: false, min_count: auto, ordered: true,
    combiner: mean, delimiter: '|'}
  tag_weights: {type: series, max_length: 512, truncate: false, parallel_to: tag_list, scale: standard}
  price: {type: numeric, scale: standard}
  colour: {type: categorical, one_hot: false, min_count: auto}
other_columns: ignore
ignore: []
head: {type: binary, label: bought, loss_weight: 1.0, loss: log_loss, positive: 'yes'}
training:
  epochs: 5
  batch_size: 32
  micro_batches: 1
  length_buckets: 2
  optimizer: {type: muon, learning_rate: 0.0108, schedule: linear, warmup: 0.02, weight_decay: 0.02, beta_1: 0.9,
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
  precision: float32
  strategy: auto
