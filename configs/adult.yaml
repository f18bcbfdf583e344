# Does a person earn over $50,000 a year? Column types and the head's type are inferred.
data:
  train: data/adult-train.csv.gz
  test: data/adult-test.csv.gz
estimator: {type: dnn, hidden_units: [128, 64]}
ignore: [fnlwgt]  # a sampling weight, not a fact about the person
head: {label: income}
