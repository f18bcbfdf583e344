# Three clusters of measurements, which mostly are the three species.
data: {train: data/penguins.csv}
estimator: {type: kmeans, clusters: 3}
features:
  bill_length_mm: numeric
  bill_depth_mm: numeric
  flipper_length_mm: numeric
  body_mass_g: numeric
