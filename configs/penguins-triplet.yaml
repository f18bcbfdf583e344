# Embeddings in which penguins of one species lie close together.
data: {train: data/penguins.csv}
ignore: [year]
head: {type: triplet, label: species, dimension: 8}
