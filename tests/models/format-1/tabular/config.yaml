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
  tags: {type: multi_valued, max_length: 512, truncate: false, one_hot: false, shared: tag, min_count: auto,
    combiner: mean, delimiter: '|'}
  favourite: {type: categorical, one_hot: false, shared: tag, min_count: auto}
  tag_list: {type: multi_valued, max_length: 512, truncate: false, one_hot: false, min_count: auto, combiner: sqrtn,
    delimiter: '|', weights: tag_weights}
  tags_by_shelf:
    type: crossed
    one_hot: false
    sources: [tags, shelf]
    buckets: 40
  when: {type: date, order: ymd}
  shape: {type: vector, scale: joint}
  review: {type: text, max_length: 512, truncate: false, one_hot: false, min_count: 2, max_size: 100000,
    combiner: sqrtn, tokens: auto, ngrams: 2, lowercase: auto}
  seen:
    type: target_statistics
    sources:
    - age
    - [shelf, colour]
    numeric: [age]
    smoothing: 3.0
other_columns: ignore
ignore: []
head:
- {type: binary, label: bought, loss_weight: 1.0, loss: log_loss, positive: 'yes', threshold: f1}
- type: quantile
  label: spend
  loss_weight: 2.0
  name: range
  quantiles: [0.1, 0.5, 0.9]
- {type: regression, label: spend, loss_weight: 1.0, loss: mse}
- {type: regression, label: visits, loss_weight: 1.0, loss: mse}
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
