data: {stream: auto}
estimator:
  type: wide_deep
  hidden_units: [16]
  activation: relu
  dropout: 0.0
  batch_norm: false
  l1: 0.0
  l2: 0.001
  wide: [price, colour, tags, favourite, tag_list, tags_by_shelf, when, shape, review, seen]
  deep: [price, colour, tags, favourite, tag_list, when, shape, review, seen]
  wide_optimizer: {type: ftrl, learning_rate: 0.05, schedule: constant, warmup: 0.0, initial_accumulator: 0.0001}
features:
  price: {type: numeric, scale: standard}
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
head: {type: multilabel, label: moods, loss_weight: 1.0, delimiter: '|', threshold: 0.5}
training:
  epochs: 12
  batch_size: 32
  micro_batches: 1
  length_buckets: auto
  optimizer: {type: adam, learning_rate: 0.02, schedule: constant, warmup: 0.0, beta_1: 0.9, beta_2: 0.999,
    epsilon: 1.0e-07}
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
  precision: auto
  strategy: auto
