# A linear model with a hinge loss and an L2 penalty is a linear SVM. It predicts margins.
data:
  train: data/adult-train.csv.gz
  test: data/adult-test.csv.gz
estimator: {type: linear, l2: 1e-4}
ignore: [fnlwgt]
head: {type: binary, label: income, loss: hinge}
