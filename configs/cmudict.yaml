# Spelling to pronunciation: "headwater" to "HH EH D W AO T ER".
data:
  train: data/cmudict-train.csv.gz
  test: data/cmudict-test.csv.gz
estimator: seq2seq
features:
  word: {type: text, tokens: characters}
head: {type: sequence, label: phones, tokens: whitespace, beam_width: 5}
training: {max_seconds: 100}
