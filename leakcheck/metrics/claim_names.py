"""What the words in a number's name say: its metric, its rows, or that it is no score."""

from __future__ import annotations

import re

# A longer name comes before any that it contains.
_SPELLINGS = {
    "balanced_accuracy": r"bal(?:anced)? acc(?:uracy)?",
    "average_precision": r"average precision|avg precision|(?:pr|precision recall) auc|auc ?pr"
    r"|auprc",
    "roc_auc": r"roc auc|auc roc|auroc|rocauc|auc",
    "accuracy": r"(?:top ?1 )?acc(?:uracy)?(?: ?(?:at |top ?)1|1)?|top ?1(?! err)",
    "precision": r"precision|ppv",
    "recall": r"recall|sensitivity|tpr|true positive rate",
    "specificity": r"specificity|tnr|true negative rate",
    "f1": r"f ?1(?:score)?|f measure",
    "mcc": r"mcc|matthews(?: corr\w*)?(?: coef\w*)?",
    "kappa": r"(?:cohen(?: ?s)? )?kappa",
    "log_loss": r"log ?loss",
    "brier": r"brier(?: score)?(?: loss)?",
    "rmse": r"rmse|root mean squared? error",
    "mse": r"mse|mean squared? error",
    "mae": r"mae|mean absolute error",
    "mape": r"mape|mean absolute percent(?:age)? error",
    "r2": r"r ?2|r squared?|rsquared",
}
# Scores that leakcheck does not compute. Reasons quote the match, so it must be a closed list.
_FOREIGN = (
    r"(?:weighted|quadratic) kappa|qwk|mean average precision|map|ndcg|mrr|hit rate|m?iou|dice"
    r"|jaccard|hamming|bleu|rouge[12l]?|meteor|perplexity|exact match|wer|cer|[sw]mape|wape|mase"
    r"|(?:symmetric|weighted) mape|r?msle|mean squared log error|median absolute error|nrmse"
    r"|explained variance|pearson|spearman|gini|ks|lift|npv|fpr|fnr|f ?2|f ?beta|g ?mean|ece"
    r"|error rate|cross ?entropy|silhouette|top ?[2-9](?! acc)|acc[2-9]"
)
_METRIC = re.compile(
    "|".join(rf"\b(?P<{n}>{text})\b" for n, text in {"foreign": _FOREIGN, **_SPELLINGS}.items())
)
_SIDES = {
    "train": re.compile(r"\b(?:train(?:ing)?|in sample)\b"),
    "validation": re.compile(r"\b(?:val|valid|validation|dev)\b"),
    "test": re.compile(r"\b(?:test(?:ing)?|hold ?out|held out)\b"),
}


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b")


# A spread, a goal or a setting. Among other words, these may be part of a model's name.
NO_SCORE = _any_of(
    r"std|sd|stdev|stderr|sem|(?:standard )?deviation|var|variance|ci ?\d*|interval|lower|upper"
    r"|low|high|min|minimum|thresholds?|targets?|goals?|required|(?:hyper ?)?param(?:eter)?s"
    r"|config|epoch|history|(?:roc |pr )?curve|support|count|n"
)
# What a record holds beside its score.
BOOKKEEPING = _any_of(
    r"epochs?|steps?|seed|time|timestamp|date|version|id|rows|samples|size|units?|notes?"
    r"|comments?|description|path|file|index|unnamed|rank"
)
SETTING = _any_of(
    r"lr|learning rate|alpha|beta\d?|gamma|lambda|eta|c|l[12]|eps|epsilon|tol|momentum|decay"
    r"|dropout|subsample|colsample|temperature|weight|ratio|fraction|frac|share|split|cutoff"
    r"|seconds?|secs?|s|ms|minutes|hours|duration|elapsed|runtime|latency|speed|second|memory"
    r"|mb|gb|python|max|num|prevalence|importances?|coef|coefficients?|intercept"
)
OTHER_SUBJECT = _any_of(
    r"baseline|dummy|naive(?! bayes)|null|majority(?! vot)|prev|previous"
    r"|cv|cross val\w*|k? ?folds?|oob|oof"
)
# Another measure, which is derived from the metric.
DERIVED = _any_of(
    r"top ?(?:\d+|k)|at (?:\d+|k)|diff|difference|delta|gap|gain|drop|change|improvement"
    r"|adj|adjusted"
)
QUALIFIER = _any_of(r"at|max|maximum|top|normali[sz]ed|scaled|log(?! ?reg)")
# A name with any other word may be about another model.
_PLAIN = _any_of(
    r"the|of|on|for|is|was|our|a|model|classifier|score|set|data|final|overall|total|macro|micro"
    r"|weighted|avg|percent|value|result"
)


def words_of(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("²", "2").replace("@", " at "))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def metrics_in(name: str) -> list[str]:
    """By their names in the JSON report; one that leakcheck lacks, by its usual name."""
    found = (m["foreign"] or str(m.lastgroup) for m in _METRIC.finditer(words_of(name)))
    return list(dict.fromkeys(found))


def side_of(name: str) -> str:
    words = words_of(name)
    return next((side for side, pattern in _SIDES.items() if pattern.search(words)), "")


def other_words(name: str) -> str:
    """What a name says besides its metric."""
    return " ".join(_METRIC.sub(" ", words_of(name)).split())


def says_only(pattern: re.Pattern[str], name: str) -> bool:
    """Whether it has no word but these, its metric and its side."""
    words = pattern.sub(" ", other_words(name))
    for side in _SIDES.values():
        words = side.sub(" ", words)
    return not words.strip()


def is_plain(name: str) -> bool:
    return says_only(_PLAIN, name)
