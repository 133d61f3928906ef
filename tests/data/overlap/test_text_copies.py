import itertools
import pickle
import random
from pathlib import Path

import pytest

import leakcheck
from leakcheck.data.overlap import comparing, record_texts
from leakcheck.data.overlap.copy_finder import CopyFinder
from leakcheck.data.overlap.overlap_records import Corpus
from leakcheck.data.overlap.shortlists import ItemColumns
from leakcheck.data.overlap.text_matcher import TextMatcher
from leakcheck.data.overlap.words import tokenise

TEMPLATE = (
    "You are a patient tutor. Read what the pupil wrote, think about each step in turn, and then "
    "reply in plain words: {} Keep the reply short, and do not give the solution away."
)
SUM = (
    "Marisol bakes 36 almond scones for the Harwick regatta, sells 14 to the coxswain, freezes 9 "
    "for her grandmother and splits the rest among 13 marshals. How many does each marshal get?"
)
CHANGES = {
    "identical": SUM,
    "reformatted": SUM.upper().replace(" ", "  ").replace(",", " \u2014").replace("A", "\u00c1"),
    "numbers changed": SUM.replace("36", "52").replace("14", "17"),
    "edited": SUM.replace("almond ", "").replace("freezes", "frezes"),
    "cut short": SUM[: SUM.index(" and splits")],
    "reordered": " ".join(SUM.split()[12:] + SUM.split()[:12]),
    "paraphrased": "For Harwick's regatta, 36 scones of almond come from Marisol. Her coxswain "
    "buys 14, and her grandmother is given 9. If 13 marshals share the rest, what does each get?",
}


@pytest.mark.parametrize("form", ["{}", TEMPLATE], ids=["bare", "templated"])
@pytest.mark.parametrize("kind", CHANGES)
def test_each_kind_of_copy_is_found_and_nothing_else(copies_of, prose, kind, form):
    training, held_out = [*prose(300), CHANGES[kind]], [*prose(40, 1), SUM]
    found = copies_of(map(form.format, training), map(form.format, held_out))
    assert list(found) == [41]
    assert found[41] == kind or form == TEMPLATE


def test_a_text_is_found_deep_in_a_long_document(copies_of, prose):
    document = " ".join([*prose(2000, 2), SUM, *prose(2000, 3)])
    assert copies_of([*prose(200), document], [*prose(40, 1), SUM]) == {41: "contained"}


@pytest.mark.parametrize(
    ("first", "letters", "joiner"),
    [(0x4E00, 2000, ""), (0x0E01, 46, ""), (0x0430, 32, " "), (0xAC00, 500, " ")],
    ids=["chinese", "thai", "russian", "korean"],
)
def test_other_scripts(copies_of, prose, first, letters, joiner):
    script = {"alphabet": "".join(map(chr, range(first, first + letters))), "joiner": joiner}
    held_out = prose(30, 1, 80, **script)
    edited = "".join(letter for at, letter in enumerate(held_out[4]) if at % 25)
    assert list(copies_of([*prose(300, 0, 80, **script), edited], held_out)) == [5]


def test_a_template_that_only_one_held_out_text_has_makes_no_copy(copies_of, prose, monkeypatch):
    monkeypatch.setattr(record_texts, "CHARACTERS_A_BATCH", 20_000)  # the template comes later
    training = [*prose(200), *map(TEMPLATE.format, prose(8, 2, 6))]
    assert copies_of(training, [*prose(20, 1), TEMPLATE.format(*prose(1, 3, 6))]) == {}


def test_every_copy_of_a_text_is_listed(jsonl, prose):
    words = SUM.split()
    edited = [" ".join(words[:at] + words[at + 1 :]) for at in (3, 9, 15, 21, 27)]
    training = jsonl("train.jsonl", [*[SUM] * 10, *edited, *prose(300)])
    pairs = leakcheck.overlap(training, jsonl("test.jsonl", [SUM, *prose(30, 1)])).pairs
    assert sorted(pair.training.row for pair in pairs) == list(range(1, 16))


def test_short_texts_are_equal_by_chance(jsonl, prose):
    stock = ["Thanks!", "ok", "See you tomorrow.", "", "???"]
    training = jsonl("train.jsonl", [*prose(200), *stock * 3])
    found = leakcheck.overlap(training, jsonl("test.jsonl", [*prose(30, 1), *stock]))
    assert (found.pairs, found.equal_by_chance) == ((), 3)


def test_short_texts_count_when_far_too_many_are_equal(copies_of, prose):
    training = prose(500, 0, 4)
    assert set(copies_of(training, training[:40])) == set(range(1, 41))


def test_sums_from_one_template_are_copies_only_with_the_same_numbers(copies_of):
    numbers = random.Random(0).sample([(a, b) for a in range(10, 99) for b in range(10, 99)], 260)
    form = "A van holds {} boxes of {} tins each. How many tins does the van hold in all?"
    sums = [form.format(*pair) for pair in numbers]
    assert copies_of(sums[:200] + sums[205:207], sums[200:]) == {6: "identical", 7: "identical"}


def test_copies_within_one_collection(jsonl, prose, monkeypatch):
    texts = [*prose(100), SUM, "Thanks!", CHANGES["edited"], "Thanks!"]
    corpus = Corpus((Path(jsonl("all.jsonl", texts)),))
    found = CopyFinder().within(corpus)
    assert [(p.held_out.row, p.training.row) for p in found.pairs] == [(101, 103), (103, 101)]
    monkeypatch.setattr(comparing, "MOST_PROBES", 50)
    sampled = CopyFinder().within(corpus)
    assert (sampled.held_out.items, sampled.training.items) == ({"text": 50}, {"text": 104})
    assert "a sample of 50 of its 104 texts" in sampled.skipped[0].reason


@pytest.mark.parametrize("seed", range(5))
def test_summaries_merge_to_the_same_however_training_is_cut(prose, seed):
    r, held_out = random.Random(seed), prose(30, seed + 1)
    training = prose(150) + [text[: r.randint(150, 300)] for text in held_out[:8] * 9]
    r.shuffle(training)
    ours, theirs = (ItemColumns(["f"] * len(t), [*range(len(t))], t) for t in (held_out, training))
    matcher = pickle.loads(pickle.dumps(TextMatcher(ours, theirs.cut(slice(20)))))
    first, second = sorted(r.sample(range(1, len(training)), 2))
    cuts = slice(first), slice(first, second), slice(second, None)
    a, b, c = (matcher.summarise(theirs.cut(each)) for each in cuts)
    whole = matcher.summarise(theirs)
    assert whole.alike.entries
    for merged in a.merge(b).merge(c), a.merge(b.merge(c)):
        assert merged.alike.by_probe() == whole.alike.by_probe()
        assert merged.equal.by_probe() == whole.equal.by_probe()


@pytest.mark.parametrize("seed", range(5))
def test_a_text_has_the_same_words_whatever_lies_beside_it(seed):
    r = random.Random(seed)
    letters = "ab 19'\n\x00\x01\x80\u00df\u0301\u4e2d\u0e01\u044f\U0001f600\ud800\ufb01"
    texts = ["".join(r.choices(letters, k=r.randrange(25))) for _ in range(600)]
    together, alone = tokenise(texts), [tokenise([text]).words.tolist() for text in texts]
    assert together.lengths.tolist() == list(map(len, alone))
    assert together.words.tolist() == [word for words in alone for word in words]


def test_long_numbers_differ_by_their_ends():
    assert len(set(tokenise(["order1000000001 order1000000002 1234567 1234568"]).words)) == 4


def test_texts_that_recombine_stock_clauses_are_no_copies(copies_of, prose):
    clauses = [prose(12, seed=slot, words=5) for slot in range(3)]
    every = [", ".join(each) for each in itertools.product(*clauses)]
    texts = random.Random(0).sample(every, 150)
    assert copies_of(texts[:120], texts[120:]) == {}
