data: {stream: auto}
estimator: {type: custom, body: '{"module": "keras", "class_name": "Sequential", "config": {"name": "sequential",
    "trainable": true, "dtype": {"module": "keras", "class_name": "DTypePolicy", "config": {"name": "float32"},
    "registered_name": null}, "layers": [{"module": "keras.layers", "class_name": "Dense", "config": {"name":
    "dense", "trainable": true, "dtype": {"module": "keras", "class_name": "DTypePolicy", "config": {"name":
    "float32"}, "registered_name": null}, "units": 16, "activation": "relu", "use_bias": true, "kernel_initializer":
    {"module": "keras.initializers", "class_name": "GlorotUniform", "config": {"seed": null, "input_axes":
    null, "output_axes": null}, "registered_name": null}, "bias_initializer": {"module": "keras.initializers",
    "class_name": "Zeros", "config": {}, "registered_name": null}, "kernel_regularizer": null, "bias_regularizer":
    null, "kernel_constraint": null, "bias_constraint": null, "quantization_config": null}, "registered_name":
    null}, {"module": "keras.layers", "class_name": "Dropout", "config": {"name": "dropout", "trainable":
    true, "dtype": {"module": "keras", "class_name": "DTypePolicy", "config": {"name": "float32"}, "registered_name":
    null}, "rate": 0.1, "seed": null, "noise_shape": null}, "registered_name": null}]}, "registered_name":
    null, "compile_config": {}}'}
features:
  price: {type: numeric, scale: standard}
  colour: {type: categorical, one_hot: false, min_count: auto}
other_columns: ignore
ignore: []
head: {type: regression, label: spend, loss_weight: 1.0, loss: mse}
training:
  epochs: 12
  batch_size: 32
  micro_batches: 1
  length_buckets: auto
  optimizer: {type: keras, definition: '{"module": "keras.optimizers", "class_name": "Adamax", "config":
      {"name": "adamax", "learning_rate": {"module": "keras.optimizers.schedules", "class_name": "CosineDecay",
      "config": {"initial_learning_rate": 0.05, "decay_steps": 200, "alpha": 0.0, "name": "CosineDecay",
      "warmup_target": null, "warmup_steps": 0}, "registered_name": null}, "weight_decay": null, "clipnorm":
      null, "global_clipnorm": null, "clipvalue": null, "use_ema": false, "ema_momentum": 0.99, "ema_overwrite_frequency":
      null, "loss_scale_factor": null, "gradient_accumulation_steps": null, "beta_1": 0.9, "beta_2": 0.999,
      "epsilon": 1e-07}, "registered_name": null}'}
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
