"""The classes and data sets of scikit-learn, imbalanced-learn and category_encoders."""

from __future__ import annotations

from leakcheck.core import gate
from leakcheck.facts.records import Step, StepKind
from leakcheck.facts.rows import Source
from leakcheck.facts.terms import Call
from leakcheck.flow import lineage
from leakcheck.flow.coercion import as_table
from leakcheck.flow.handlers import classes, construct, function, module
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table, side_by_side
from leakcheck.flow.values import Map, Unknown, Value, call_of, key_of, pair, plain


def steps(package: str, kind: StepKind, names: str, **traits: bool) -> None:
    classes(package, names, "transformer", step=kind, **traits)


steps("sklearn", StepKind.SCALER, "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler")
steps("sklearn", StepKind.SCALER, "PowerTransformer QuantileTransformer")
steps("sklearn", StepKind.IMPUTER, "SimpleImputer Imputer KNNImputer IterativeImputer")
steps("sklearn", StepKind.ENCODER, "KBinsDiscretizer SplineTransformer", widens=True)
steps("sklearn", StepKind.ENCODER, "TargetEncoder", supervised=True)
steps("sklearn", StepKind.CODER, "LabelEncoder OrdinalEncoder")
steps("sklearn", StepKind.CODER, "OneHotEncoder LabelBinarizer MultiLabelBinarizer", one_hot=True)
steps("sklearn", StepKind.CODER, "DictVectorizer", widens=True)
steps("sklearn", StepKind.VECTORISER, "CountVectorizer TfidfVectorizer TfidfTransformer")
steps("sklearn", StepKind.SELECTOR, "VarianceThreshold")
steps(
    "sklearn",
    StepKind.SELECTOR,
    "SelectKBest SelectPercentile SelectFpr SelectFdr SelectFwe GenericUnivariateSelect RFE RFECV "
    "SelectFromModel SequentialFeatureSelector",
    supervised=True,
)
steps(
    "sklearn",
    StepKind.REDUCER,
    "PCA IncrementalPCA KernelPCA SparsePCA TruncatedSVD NMF FastICA FactorAnalysis TSNE Isomap "
    "LatentDirichletAllocation LocallyLinearEmbedding FeatureAgglomeration Nystroem KMeans "
    "MiniBatchKMeans GaussianMixture RandomizedPCA",
)
steps("sklearn", StepKind.REDUCER, "NeighborhoodComponentsAnalysis", supervised=True)
steps("sklearn", StepKind.STATELESS, "Normalizer Binarizer")
steps(
    "sklearn",
    StepKind.STATELESS,
    "PolynomialFeatures HashingVectorizer FeatureHasher RBFSampler GaussianRandomProjection",
    widens=True,
)
steps(
    "category_encoders",
    StepKind.ENCODER,
    "TargetEncoder LeaveOneOutEncoder CatBoostEncoder WOEEncoder JamesSteinEncoder "
    "MEstimateEncoder GLMMEncoder QuantileEncoder SummaryEncoder",
    supervised=True,
)
steps("category_encoders", StepKind.ENCODER, "CountEncoder")
steps("category_encoders", StepKind.CODER, "OrdinalEncoder")
steps("category_encoders", StepKind.CODER, "OneHotEncoder BinaryEncoder BaseNEncoder", one_hot=True)
steps("feature_engine", StepKind.IMPUTER, "MeanMedianImputer RandomSampleImputer")
steps("feature_engine", StepKind.ENCODER, "MeanEncoder WoEEncoder", supervised=True)
steps("umap", StepKind.REDUCER, "UMAP")
steps("mlxtend", StepKind.SELECTOR, "SequentialFeatureSelector", supervised=True)
steps("boruta", StepKind.SELECTOR, "BorutaPy", supervised=True)

classes(
    "sklearn",
    "LinearRegression LogisticRegression LogisticRegressionCV Ridge RidgeCV Lasso LassoCV Lars "
    "LassoLars ElasticNet ElasticNetCV BayesianRidge Perceptron SVC SVR LinearSVC LinearSVR NuSVC "
    "GaussianNB MultinomialNB BernoulliNB KNeighborsClassifier KNeighborsRegressor "
    "DecisionTreeClassifier DecisionTreeRegressor RandomForestClassifier RandomForestRegressor "
    "GradientBoostingClassifier GradientBoostingRegressor MLPClassifier MLPRegressor",
    "model",
)
classes(
    "sklearn",
    "LinearDiscriminantAnalysis PLSRegression",
    "projection",
    step=StepKind.REDUCER,
    supervised=True,
)
classes(
    "imblearn",
    "SMOTE SMOTENC SMOTEN ADASYN BorderlineSMOTE SVMSMOTE KMeansSMOTE RandomOverSampler SMOTEENN "
    "SMOTETomek",
    "sampler",
    adds=True,
)
classes(
    "imblearn",
    "RandomUnderSampler NearMiss TomekLinks ClusterCentroids EditedNearestNeighbours AllKNN "
    "RepeatedEditedNearestNeighbours CondensedNearestNeighbour OneSidedSelection "
    "NeighbourhoodCleaningRule InstanceHardnessThreshold",
    "sampler",
)
# These take labels only to ignore them.
classes(
    "sklearn", "IsolationForest OneClassSVM LocalOutlierFactor EllipticEnvelope DBSCAN", "estimator"
)


@module("sklearn.linear_model sklearn.svm sklearn.naive_bayes sklearn.tree sklearn.ensemble")
def _model(site: Site) -> Value:
    return construct(site, "model") if site.short_name[0].isupper() else Unknown()


@function(
    "sklearn",
    "scale minmax_scale maxabs_scale robust_scale power_transform quantile_transform normalize",
)
@function("mlxtend", "minmax_scaling standardize")
def _scale(site: Site) -> Value:
    table = as_table(site.arg(0, "X"), site)
    by_row = site.kwargs.get("axis", 1 if site.short_name == "normalize" else 0) == 1
    kind = StepKind.STATELESS if by_row else StepKind.SCALER
    step = Step(site.place, kind, call_of(site.name, (), site.kwargs), table.rows)
    return table.with_steps((step,)).but(kind="array")


@function("sklearn", "chi2 f_classif f_regression mutual_info_classif mutual_info_regression")
def _relevance(site: Site) -> Value:
    table = as_table(site.arg(0, "X"), site)
    relevance = Unknown()
    relevance.steps = (Step(site.place, StepKind.SELECTOR, Call(site.name), table.rows, True),)
    return relevance


@module("sklearn.datasets")
def _dataset(site: Site) -> Value:
    name = site.short_name
    if not name.startswith(("load_", "fetch_", "make_")):
        return Unknown()
    options = {k: v for k, v in site.kwargs.items() if k not in ("return_X_y", "as_frame")}
    key: object = (name, *map(key_of, site.args), *((k, key_of(v)) for k, v in options.items()))
    if name.startswith("make_") and "random_state" not in options:
        key = site.unique()
    plain_options = {option: plain(value) for option, value in options.items()}
    source = Source(key, gate.as_call(name), site.place, reader=site.name, options=plain_options)
    kind = "frame" if site.kwargs.get("as_frame") is True else "array"
    inputs = Table.of(source, kind).without(["target"])
    labels = inputs.holding(lineage.source_column("target"))
    if name.startswith("make_") or site.kwargs.get("return_X_y") is True or "svmlight" in name:
        return pair(inputs, labels)
    names = Unknown()
    names.is_name = True
    frame = side_by_side([inputs, labels], "frame")
    return Map(
        {
            "data": inputs,
            "images": inputs,
            "target": labels,
            "frame": frame,
            "feature_names": names,
        },
        True,
    )
