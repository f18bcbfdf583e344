data: {stream: auto}
estimator:
  type: seq2seq
  encoder: {type: gru, layers: 1, bidirectional: true}
  units: 16
  dropout: 0.3
  decoder: {type: lstm, layers: 1, attention: bahdanau, heads: 1, input_feeding: true, window: 2}
  scheduled_sampling: 0.2
features:
  review: {type: text, max_length: 512, truncate: false, one_hot: false, min_count: 2, max_size: 100000,
    ordered: true, combiner: sqrtn, tokens: words, ngrams: 2, lowercase: false, spelling: false}
other_columns: ignore
ignore: []
head: {type: sequence, label: verdict, loss_weight: 1.0, average: rows, max_length: 512, tokens: words,
  lowercase: false, label_smoothing: 0.1, beam_width: 1, length_penalty: 0.0, coverage_penalty: 0.0, n_best: 1,
  alignments: false}
training:
  epochs: 5
  batch_size: 32
  micro_batches: 1
  length_buckets: 1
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
