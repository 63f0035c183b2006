format: 1
calls:
  # imbalanced-learn
  - {of: imblearn.pipeline, names: Pipeline, params: steps, kind: pipeline}
  - {of: imblearn.pipeline, names: make_pipeline, params: "*steps", kind: pipeline}
  - {of: imblearn.over_sampling, names: RandomOverSampler, kind: sampler, columns: keep, rows: repeat}
  - {of: imblearn.over_sampling, names: SMOTE SMOTEN SMOTENC ADASYN BorderlineSMOTE KMeansSMOTE SVMSMOTE, kind: sampler, columns: keep, rows: synthesize}
  - {of: imblearn.combine, names: SMOTEENN SMOTETomek, kind: sampler, columns: keep, rows: synthesize}
  - {of: imblearn.under_sampling, names: ClusterCentroids, kind: sampler, columns: keep, rows: synthesize}
  - {of: imblearn.under_sampling, names: RandomUnderSampler, kind: sampler, columns: keep, rows: sample, learns: false}
  - of: imblearn.under_sampling
    names: NearMiss TomekLinks EditedNearestNeighbours RepeatedEditedNearestNeighbours AllKNN CondensedNearestNeighbour OneSidedSelection NeighbourhoodCleaningRule InstanceHardnessThreshold
    kind: sampler
    columns: keep
    rows: sample
  - {of: imblearn.ensemble, names: BalancedRandomForestClassifier BalancedBaggingClassifier EasyEnsembleClassifier RUSBoostClassifier, kind: model}

  # XGBoost
  - {of: xgboost xgboost.sklearn, names: XGBClassifier XGBRegressor XGBRanker XGBRFClassifier XGBRFRegressor, kind: model}
  - {of: xgboost, names: DMatrix QuantileDMatrix, params: data label, roles: {features: data, labels: label}, does: bundle, columns: keep, rows: same}
  - {of: xgboost, names: train cv, params: params dtrain, data: dtrain, roles: {features: dtrain}, does: train}
  - {of: xgboost.Booster, names: predict inplace_predict, params: data, roles: {features: data}, does: predict, columns: all, rows: same, returns: array}

  # LightGBM
  - {of: lightgbm lightgbm.sklearn, names: LGBMClassifier LGBMRegressor LGBMRanker, kind: model}
  - {of: lightgbm, names: Dataset, params: data label, roles: {features: data, labels: label}, does: bundle, columns: keep, rows: same}
  - {of: lightgbm, names: train cv, params: params train_set, data: train_set, roles: {features: train_set}, does: train}
  - {of: lightgbm.Booster, names: predict, params: data, roles: {features: data}, does: predict, columns: all, rows: same, returns: array}
