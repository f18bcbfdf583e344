data: {stream: auto}
estimator: {type: kmeans, clusters: 6, distance: euclidean, method: mini_batch, tolerance: 0.0003}
features:
  price: {type: numeric, scale: standard}
  colour: {type: categorical, one_hot: false, min_count: auto}
  shape: {type: vector, scale: joint}
  tags: {type: multi_valued, max_length: 512, truncate: false, one_hot: false, min_count: auto, combiner: mean,
    delimiter: '|'}
other_columns: ignore
ignore: []
head: {type: clusters, loss_weight: 1.0}
training:
  epochs: 12
  batch_size: 32
  micro_batches: 1
  length_buckets: auto
  optimizer: auto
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
