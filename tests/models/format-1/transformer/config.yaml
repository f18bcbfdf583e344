data: {stream: auto}
estimator:
  type: seq2seq
  encoder: {type: transformer, layers: 1, heads: 2, expansion: 4}
  units: 16
  dropout: 0.1
  decoder: {type: transformer, layers: 1, heads: 2, expansion: 4}
  scheduled_sampling: 0.0
features:
  review: {type: text, max_length: 512, truncate: false, one_hot: false, min_count: 2, max_size: 100000,
    ordered: true, combiner: sqrtn, tokens: subwords, ngrams: 2, lowercase: false, spelling: false}
  tag_list: {type: multi_valued, max_length: 512, truncate: false, one_hot: false, min_count: auto, ordered: true,
    combiner: mean, delimiter: '|'}
  price: {type: numeric, scale: standard}
  colour: {type: categorical, one_hot: false, min_count: auto}
other_columns: ignore
ignore: []
head: {type: sequence, label: verdict, loss_weight: 1.0, average: tokens, max_length: 512, tokens: subwords,
  lowercase: false, label_smoothing: 0.1, beam_width: 2, length_penalty: 0.0, coverage_penalty: 0.0, n_best: 1,
  alignments: false}
training:
  epochs: 5
  batch_size: 32
  micro_batches: 1
  length_buckets: 2
  optimizer: {type: muon, learning_rate: 0.02, schedule: constant, warmup: 0.0, weight_decay: 0.02, beta_1: 0.9,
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
