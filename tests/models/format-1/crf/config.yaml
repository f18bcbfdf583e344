data: {stream: auto}
estimator:
  type: tagger
  encoder: {type: lstm, layers: 1, bidirectional: true}
  units: 16
  dropout: 0.35
features:
  remark: {type: text, max_length: 512, truncate: false, one_hot: false, min_count: 2, max_size: 100000,
    ordered: true, combiner: sqrtn, tokens: whitespace, ngrams: 2, lowercase: true, spelling: true}
other_columns: ignore
ignore: []
head: {type: crf, label: roles, loss_weight: 1.0, average: tokens, max_length: 512, constraints: auto}
training:
  epochs: 5
  batch_size: 32
  micro_batches: 1
  length_buckets: 2
  optimizer: {type: muon, learning_rate: 0.0108, schedule: linear, warmup: 0.02, weight_decay: 0.02, beta_1: 0.9,
    beta_2: 0.98, epsilon: 1.0e-07, momentum: 0.9}
  embedding_optimizer: {type: lazy_adam, learning_rate: 0.02, schedule: constant, warmup: 0.0, beta_1: 0.9,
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
  precision: float32
  strategy: auto
