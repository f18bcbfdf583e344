data: {stream: auto}
estimator: {type: skipgram, dimension: 8, window: 1, negatives: 5, min_count: 5, subsample: 0.0}
features:
  remark: {type: text, max_length: 1048576, truncate: false, dimension: 8, one_hot: false, min_count: 5,
    max_size: null, ordered: false, combiner: mean, tokens: auto, ngrams: 1, lowercase: auto}
other_columns: ignore
ignore: []
head: {type: word_vectors, loss_weight: 1.0}
training:
  epochs: 12
  batch_size: 4
  micro_batches: 1
  length_buckets: auto
  optimizer: {type: rowwise_adagrad, learning_rate: 0.3, schedule: linear, warmup: 0.0, initial_accumulator: 1.0e-08}
  embedding_optimizer: auto
  validation_fraction: 0.0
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
