"""The classes and parameters that a replay may build. Anything else in the code is left out.

Nothing here opens a file, writes one, starts a process, or takes a pattern or a function of the
project's: `memory`, `input`, `n_jobs`, `token_pattern` and `tokenizer` are absent on purpose.
"""

_BY_MODULE = {
    "calibration": "CalibratedClassifierCV",
    "compose": "ColumnTransformer",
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
    "multiclass": "OneVsRestClassifier",
    "naive_bayes": "BernoulliNB ComplementNB GaussianNB MultinomialNB",
    "neighbors": "KNeighborsClassifier KNeighborsRegressor NearestCentroid",
    "neural_network": "MLPClassifier MLPRegressor",
    "pipeline": "FeatureUnion Pipeline",
    "preprocessing": """Binarizer KBinsDiscretizer MaxAbsScaler MinMaxScaler Normalizer
        OneHotEncoder OrdinalEncoder PolynomialFeatures PowerTransformer QuantileTransformer
        RobustScaler StandardScaler TargetEncoder""",
    "svm": "LinearSVC LinearSVR NuSVC NuSVR SVC SVR",
    "tree": "DecisionTreeClassifier DecisionTreeRegressor ExtraTreeClassifier ExtraTreeRegressor",
}
MODULES = {
    name: f"sklearn.{module}" for module, names in _BY_MODULE.items() for name in names.split()
}
# Functions that do what a class does.
SYNONYMS = {
    "Imputer": "SimpleImputer",
    "maxabs_scale": "MaxAbsScaler",
    "minmax_scale": "MinMaxScaler",
    "normalize": "Normalizer",
    "robust_scale": "RobustScaler",
    "scale": "StandardScaler",
}

PARAMETERS = frozenset(
    [
        "C",
        "activation",
        "add_indicator",
        "alpha",
        "alphas",
        "analyzer",
        "binarize",
        "binary",
        "bootstrap",
        "ccp_alpha",
        "class_weight",
        "clip",
        "coef0",
        "constant",
        "criterion",
        "drop",
        "dual",
        "early_stopping",
        "encode",
        "epsilon",
        "estimator",
        "eta0",
        "feature_range",
        "fill_value",
        "final_estimator",
        "fit_intercept",
        "fit_prior",
        "gamma",
        "include_bias",
        "interaction_only",
        "k",
        "kernel",
        "l1_ratio",
        "l2_regularization",
        "learning_rate",
        "learning_rate_init",
        "loss",
        "lowercase",
        "max_df",
        "max_features",
        "max_samples",
        "method",
        "metric",
        "min_df",
        "min_frequency",
        "min_impurity_decrease",
        "min_samples_leaf",
        "min_samples_split",
        "missing_values",
        "norm",
        "nu",
        "n_features_to_select",
        "output_distribution",
        "p",
        "penalty",
        "percentile",
        "positive",
        "probability",
        "quantile_range",
        "random_state",
        "reg_param",
        "score_func",
        "shrinkage",
        "shuffle",
        "smooth",
        "smooth_idf",
        "solver",
        "splitter",
        "step",
        "stop_words",
        "strategy",
        "strip_accents",
        "sublinear_tf",
        "subsample",
        "threshold",
        "tol",
        "use_idf",
        "validation_fraction",
        "var_smoothing",
        "voting",
        "weights",
        "whiten",
        "with_centering",
        "with_mean",
        "with_scaling",
        "with_std",
    ]
)
# Sizes, with their largest values.
CAPS = {
    "cv": 5,
    "degree": 5,
    "hidden_layer_sizes": 256,
    "max_categories": 500,
    "max_depth": 100,
    "max_iter": 2_000,
    "max_leaf_nodes": 1_000,
    "n_bins": 256,
    "n_components": 300,
    "n_estimators": 500,
    "n_neighbors": 200,
    "n_quantiles": 1_000,
    "ngram_range": 5,
}
MAX_WORDS = 20_000
MAX_MEMBERS = 40  # estimators in one model, and values in one list of sizes
# These change no prediction, so leaving them out is not worth a word.
HARMLESS = frozenset(
    [
        "algorithm",
        "cache_size",
        "copy",
        "copy_X",
        "dtype",
        "handle_unknown",
        "leaf_size",
        "memory",
        "multi_class",
        "n_jobs",
        "oob_score",
        "sparse",
        "sparse_output",
        "svd_solver",
        "unknown_value",
        "verbose",
        "warm_start",
    ]
)
