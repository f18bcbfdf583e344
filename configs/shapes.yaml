# Which shape is drawn? The `picture` column holds PNG files.
data: {train: data/shapes.parquet}
features:
  picture: {type: image, flip: horizontal, brightness: 0.2}
head: {label: shape}
