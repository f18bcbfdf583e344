# Without its species, a penguin's bill could be of several shapes. A flow gives their joint density.
data: {train: data/penguins.csv}
ignore: [species, year]
head: {type: distribution, label: [bill_length_mm, bill_depth_mm], family: flow}
