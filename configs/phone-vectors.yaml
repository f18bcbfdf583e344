# A vector for each sound of English, from the sounds that stand around it in words.
data: {train: data/cmudict-train.csv.gz}
estimator: {type: skipgram, dimension: 16, window: 2, subsample: 0}
features:
  phones: {type: text, tokens: whitespace}
