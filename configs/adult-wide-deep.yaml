# The linear part reads ranges and crosses; the network reads numbers and embeddings.
data:
  train: data/adult-train.csv.gz
  test: data/adult-test.csv.gz
estimator:
  type: wide_deep
  hidden_units: [128, 64]
  wide: [age_group, gain_range, loss_range, education_by_job, age_by_marriage]
features:
  age_group: {type: bucketized, source: age, boundaries: [25, 30, 35, 40, 50, 60, 65]}
  gain_range: {type: bucketized, source: capital_gain, boundaries: [1, 3000, 5000, 7000, 10000]}
  loss_range: {type: bucketized, source: capital_loss, boundaries: [1, 1800, 2000, 2400]}
  education_by_job: {type: crossed, sources: [education, occupation], buckets: 1000}
  age_by_marriage: {type: crossed, sources: [age_group, marital_status], buckets: 200}
  # A column that a feature above reads is not inferred again, so these are declared.
  age: numeric
  capital_gain: {type: numeric, scale: log}
  capital_loss: {type: numeric, scale: log}
other_columns: infer
ignore: [fnlwgt]
head: {type: binary, label: income, positive: ">50K"}
training:
  early_stopping: {metric: auc, patience: 5}
