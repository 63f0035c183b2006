format: 1
calls:
  # The methods of every class that has a `kind`
  - {of: estimator, names: fit partial_fit, params: X y, roles: {features: X, labels: y}, does: fit}
  - {of: estimator, names: fit_predict, params: X y, roles: {features: X, labels: y}, does: fit, columns: all, rows: same, returns: array}
  - {of: estimator, names: transform inverse_transform, params: X, roles: {features: X}, does: transform, rows: same, returns: array}
  - {of: estimator, names: fit_transform, params: X y, roles: {features: X, labels: y}, does: fitTransform, rows: same, returns: array}
  - {of: estimator, names: fit_resample fit_sample, params: X y, roles: {features: X, labels: y}, does: resample, columns: keep}
  - of: estimator
    names: predict predict_proba predict_log_proba decision_function score_samples
    params: X
    roles: {features: X}
    does: predict
    columns: all
    rows: same
    returns: array
  - {of: estimator, names: score, params: X y, roles: {features: X, labels: y}, does: score, returns: value}
  - {of: estimator, names: set_params set_output, roles: {model: self}, does: configure}
  - {of: estimator, names: best_estimator_, attribute: true, roles: {model: self}, does: configure}
  - {of: estimator, names: get_feature_names_out get_feature_names, columns: names, rows: none, returns: value}
  - {of: splitter, names: split, params: X y groups, data: X, columns: none, rows: folds, returns: value}

  # Functions
  - {of: sklearn.base, names: clone, params: estimator, roles: {model: estimator}, does: configure}
  - {of: sklearn.model_selection sklearn.cross_validation, names: train_test_split, params: "*arrays", columns: keep, rows: split}
  - of: sklearn.model_selection sklearn.cross_validation
    names: cross_val_score cross_validate cross_val_predict learning_curve validation_curve permutation_test_score
    params: estimator X y
    roles: {model: estimator, features: X, labels: y}
    does: crossValidate
  - {of: sklearn.utils, names: shuffle, params: "*arrays", columns: keep, rows: sort}
  - {of: sklearn.utils, names: resample, params: "*arrays", columns: keep, rows: sample}
  - {of: sklearn.preprocessing, names: scale minmax_scale maxabs_scale robust_scale power_transform quantile_transform binarize, params: X, columns: each, rows: same, returns: array}
  - {of: sklearn.preprocessing, names: normalize label_binarize, params: X, columns: all, rows: same, returns: array}
  - of: sklearn.datasets
    names: load_iris load_wine load_breast_cancer load_diabetes load_digits load_linnerud load_boston fetch_california_housing fetch_covtype fetch_openml
    params: name
    roles: {path: name}
    columns: read
    rows: read
    returns: bunch
  - of: sklearn.metrics
    names: >
      accuracy_score balanced_accuracy_score precision_score recall_score f1_score roc_auc_score roc_curve auc log_loss
      average_precision_score precision_recall_curve confusion_matrix classification_report mean_squared_error r2_score
      root_mean_squared_error mean_absolute_error mean_absolute_percentage_error silhouette_score
    columns: none
    rows: none
    returns: value

  # Classes that hold others
  - {of: sklearn.pipeline, names: Pipeline, params: steps, kind: pipeline}
  - {of: sklearn.pipeline, names: make_pipeline, params: "*steps", kind: pipeline}
  - {of: sklearn.pipeline, names: FeatureUnion, params: transformer_list, roles: {steps: transformer_list}, kind: union}
  - {of: sklearn.pipeline, names: make_union, params: "*steps", kind: union}
  - {of: sklearn.compose, names: ColumnTransformer, params: transformers remainder, roles: {steps: transformers}, kind: columnTransformer}
  - {of: sklearn.compose, names: make_column_transformer, params: "*steps", kind: columnTransformer}
  - {of: sklearn.compose, names: make_column_selector, params: pattern, kind: selector}
  - {of: sklearn.compose, names: TransformedTargetRegressor, params: regressor, roles: {model: regressor}, kind: wrapper}
  - {of: sklearn.model_selection, names: GridSearchCV RandomizedSearchCV HalvingGridSearchCV HalvingRandomSearchCV TunedThresholdClassifierCV, params: estimator, roles: {model: estimator}, kind: wrapper}
  - {of: sklearn.grid_search, names: GridSearchCV RandomizedSearchCV, params: estimator, roles: {model: estimator}, kind: wrapper}
  - {of: sklearn.calibration, names: CalibratedClassifierCV, params: estimator, roles: {model: estimator}, kind: wrapper}
  - {of: sklearn.multiclass, names: OneVsRestClassifier OneVsOneClassifier OutputCodeClassifier, params: estimator, roles: {model: estimator}, kind: wrapper}
  - {of: sklearn.multioutput, names: MultiOutputClassifier MultiOutputRegressor ClassifierChain RegressorChain, params: estimator, roles: {model: estimator}, kind: wrapper}
  - of: sklearn.model_selection
    names: KFold StratifiedKFold GroupKFold StratifiedGroupKFold RepeatedKFold RepeatedStratifiedKFold ShuffleSplit StratifiedShuffleSplit GroupShuffleSplit TimeSeriesSplit LeaveOneOut LeaveOneGroupOut
    kind: splitter

  # Transformers. An encoder learns only which categories exist, which tells nothing of a test set's distribution.
  - {of: sklearn.preprocessing, names: StandardScaler MinMaxScaler MaxAbsScaler RobustScaler PowerTransformer QuantileTransformer TargetEncoder Imputer, kind: transformer, columns: each, yields: number}
  - {of: sklearn.preprocessing, names: LabelEncoder OrdinalEncoder Binarizer, kind: transformer, columns: each, yields: number, learns: false}
  - {of: sklearn.preprocessing, names: OneHotEncoder LabelBinarizer MultiLabelBinarizer, kind: transformer, columns: expand, learns: false}
  - {of: sklearn.preprocessing, names: KBinsDiscretizer SplineTransformer, kind: transformer, columns: expand}
  - {of: sklearn.preprocessing, names: Normalizer PolynomialFeatures, kind: transformer, columns: all, learns: false}
  - {of: sklearn.preprocessing, names: FunctionTransformer, params: func, kind: transformer, columns: pipe, learns: false}
  - {of: sklearn.impute, names: SimpleImputer, kind: transformer, columns: each}
  - {of: sklearn.impute, names: KNNImputer IterativeImputer, kind: transformer, columns: all}
  - {of: sklearn.decomposition, names: PCA KernelPCA IncrementalPCA SparsePCA TruncatedSVD FastICA FactorAnalysis NMF LatentDirichletAllocation, kind: transformer, columns: all}
  - {of: sklearn.manifold, names: TSNE Isomap MDS LocallyLinearEmbedding, kind: transformer, columns: all}
  - {of: sklearn.kernel_approximation, names: Nystroem RBFSampler, kind: transformer, columns: all}
  - {of: sklearn.feature_selection, names: SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect VarianceThreshold SelectFromModel RFE RFECV SequentialFeatureSelector, kind: transformer, columns: some}
  - {of: sklearn.feature_extraction.text, names: CountVectorizer TfidfVectorizer TfidfTransformer, kind: transformer, columns: all}
  - {of: sklearn.feature_extraction.text, names: HashingVectorizer, kind: transformer, columns: all, learns: false}
  - {of: sklearn.feature_extraction, names: DictVectorizer FeatureHasher, kind: transformer, columns: all, learns: false}

  # Models
  - of: sklearn.linear_model
    names: >
      LinearRegression LogisticRegression LogisticRegressionCV Ridge RidgeCV RidgeClassifier RidgeClassifierCV Lasso
      LassoCV LassoLars LassoLarsCV LassoLarsIC Lars ElasticNet ElasticNetCV BayesianRidge ARDRegression HuberRegressor
      RANSACRegressor TheilSenRegressor QuantileRegressor PoissonRegressor GammaRegressor TweedieRegressor SGDClassifier
      SGDRegressor Perceptron PassiveAggressiveClassifier PassiveAggressiveRegressor OrthogonalMatchingPursuit
    kind: model
  - of: sklearn.ensemble
    names: >
      RandomForestClassifier RandomForestRegressor ExtraTreesClassifier ExtraTreesRegressor GradientBoostingClassifier
      GradientBoostingRegressor HistGradientBoostingClassifier HistGradientBoostingRegressor AdaBoostClassifier
      AdaBoostRegressor BaggingClassifier BaggingRegressor VotingClassifier VotingRegressor StackingClassifier
      StackingRegressor IsolationForest
    kind: model
  - {of: sklearn.tree, names: DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor, kind: model}
  - {of: sklearn.svm, names: SVC SVR LinearSVC LinearSVR NuSVC NuSVR OneClassSVM, kind: model}
  - {of: sklearn.neighbors, names: KNeighborsClassifier KNeighborsRegressor RadiusNeighborsClassifier RadiusNeighborsRegressor NearestCentroid NearestNeighbors LocalOutlierFactor, kind: model}
  - {of: sklearn.naive_bayes, names: GaussianNB MultinomialNB BernoulliNB ComplementNB CategoricalNB, kind: model}
  - {of: sklearn.neural_network, names: MLPClassifier MLPRegressor, kind: model}
  - {of: sklearn.discriminant_analysis, names: LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis, kind: model, columns: all}
  - {of: sklearn.cross_decomposition, names: PLSRegression, kind: model, columns: all}
  - {of: sklearn.gaussian_process, names: GaussianProcessClassifier GaussianProcessRegressor, kind: model}
  - {of: sklearn.cluster, names: KMeans MiniBatchKMeans DBSCAN HDBSCAN OPTICS AgglomerativeClustering SpectralClustering MeanShift Birch AffinityPropagation, kind: model, columns: all}
  - {of: sklearn.mixture, names: GaussianMixture BayesianGaussianMixture, kind: model}
  - {of: sklearn.kernel_ridge, names: KernelRidge, kind: model}
  - {of: sklearn.isotonic, names: IsotonicRegression, kind: model}
  - {of: sklearn.dummy, names: DummyClassifier DummyRegressor, kind: model}
