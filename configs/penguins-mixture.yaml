# Without its species and sex, a penguin's mass has several modes. This predicts them all.
data: {train: data/penguins.csv}
features: {island: categorical, bill_length_mm: numeric}
head: {type: distribution, label: body_mass_g, family: mixture, components: 3}
