# One network predicts a penguin's species and a range for its mass.
data: {train: data/penguins.csv}
ignore: [year]
head:
  - {type: multiclass, label: species}
  - {type: quantile, label: body_mass_g, name: mass, quantiles: [0.1, 0.5, 0.9], loss_weight: 2}
