"""The classes and parameters that a replay may build. With any other, there is no score.

Nothing here opens a file, writes one, starts a process or takes a pattern: `input`, `pattern` and
`token_pattern` are absent on purpose.
"""

_BY_MODULE = {
    "calibration": "CalibratedClassifierCV",
    "cluster": "KMeans",
    "compose": """ColumnTransformer TransformedTargetRegressor make_column_selector
        make_column_transformer""",
    "decomposition": "PCA TruncatedSVD",
    "discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
    "dummy": "DummyClassifier DummyRegressor",
    "ensemble": """AdaBoostClassifier AdaBoostRegressor BaggingClassifier BaggingRegressor
        ExtraTreesClassifier ExtraTreesRegressor GradientBoostingClassifier
        GradientBoostingRegressor HistGradientBoostingClassifier HistGradientBoostingRegressor
        RandomForestClassifier RandomForestRegressor StackingClassifier StackingRegressor
        VotingClassifier VotingRegressor""",
    "feature_extraction.text": "CountVectorizer TfidfTransformer TfidfVectorizer",
    "feature_selection": """RFE RFECV SelectFdr SelectFpr SelectFromModel SelectFwe SelectKBest
        SelectPercentile VarianceThreshold chi2 f_classif f_regression mutual_info_classif
        mutual_info_regression r_regression""",
    "impute": "KNNImputer SimpleImputer",
    "linear_model": """BayesianRidge ElasticNet ElasticNetCV GammaRegressor HuberRegressor Lasso
        LassoCV LinearRegression LogisticRegression LogisticRegressionCV Perceptron
        PoissonRegressor Ridge RidgeCV RidgeClassifier RidgeClassifierCV SGDClassifier
        SGDRegressor""",
    "model_selection": """GridSearchCV GroupKFold GroupShuffleSplit KFold LeaveOneGroupOut
        LeaveOneOut RandomizedSearchCV RepeatedKFold RepeatedStratifiedKFold ShuffleSplit
        StratifiedGroupKFold StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit""",
    "multiclass": "OneVsRestClassifier",
    "naive_bayes": "BernoulliNB ComplementNB GaussianNB MultinomialNB",
    "neighbors": "KNeighborsClassifier KNeighborsRegressor NearestCentroid",
    "neural_network": "MLPClassifier MLPRegressor",
    "pipeline": "FeatureUnion Pipeline make_pipeline make_union",
    "preprocessing": """Binarizer FunctionTransformer KBinsDiscretizer LabelBinarizer LabelEncoder
        MaxAbsScaler MinMaxScaler Normalizer OneHotEncoder OrdinalEncoder PolynomialFeatures
        PowerTransformer QuantileTransformer RobustScaler StandardScaler TargetEncoder""",
    "svm": "LinearSVC LinearSVR NuSVC NuSVR SVC SVR",
    "tree": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor",
}
MODULES = {
    name: f"sklearn.{module}" for module, names in _BY_MODULE.items() for name in names.split()
}
PARAMETERS = frozenset(
    """activation add_indicator algorithm alpha alphas analyzer batch_size binarize binary
    bootstrap bootstrap_features C categorical_features categories ccp_alpha
    check_inverse class_weight clip coef0 constant criterion Cs decision_function_shape
    drop dtype dtype_exclude dtype_include dual early_stopping encode
    encoded_missing_value epsilon estimator estimators eta0 feature_names_out
    feature_range fill_value final_estimator fit_intercept fit_prior func gamma gap
    handle_unknown include_bias interaction_only inverse_func k keep_empty_features
    kernel l1_ratio l1_ratios l2_regularization learning_rate learning_rate_init loss
    lowercase max_bins max_df max_features max_samples max_train_size method metric
    min_df min_features_to_select min_frequency min_impurity_decrease min_samples_leaf
    min_samples_split min_weight_fraction_leaf missing_values n_features_to_select
    n_iter_no_change norm nu oob_score output_distribution p param_distributions
    param_grid passthrough penalty percentile positive priors probability quantile
    quantile_range random_state refit reg_param regressor remainder score_func scoring
    shrinkage shuffle smooth smooth_idf solver sparse_output sparse_threshold splitter
    standardize step steps stop_words strategy strip_accents sublinear_tf subsample
    svd_solver target_type test_size threshold tol train_size transformer
    transformer_list transformers unknown_value use_idf validate validation_fraction
    var_smoothing verbose_feature_names_out voting weights whiten with_centering
    with_mean with_scaling with_std""".split()
)
# Sizes, with their largest values.
CAPS = {
    "cv": 20,
    "degree": 5,
    "hidden_layer_sizes": 1_024,
    "max_categories": 10_000,
    "max_depth": 1_000,
    "max_iter": 100_000,
    "max_leaf_nodes": 10_000,
    "n_bins": 1_000,
    "n_clusters": 200,
    "n_components": 500,
    "n_estimators": 10_000,
    "n_init": 20,
    "n_iter": 200,
    "n_neighbors": 1_000,
    "n_quantiles": 10_000,
    "n_repeats": 20,
    "n_splits": 100,
    "ngram_range": 6,
}
# These change no prediction, and are never passed on.
HARMLESS = frozenset(
    "cache_size copy copy_X error_score leaf_size memory n_jobs pre_dispatch return_train_score "
    "verbose".split()
)
# What the code may ask of a fitted estimator.
METHODS = frozenset(
    """decision_function get_feature_names_out get_support inverse_transform predict predict_proba
    transform""".split()
)
ATTRIBUTES = frozenset(
    "best_estimator_ best_params_ classes_ coef_ feature_importances_ scores_ support_".split()
)
