data: {train: data/penguins.csv}
head: {label: species}
