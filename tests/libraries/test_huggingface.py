import pytest

START = """
import numpy as np
import pandas as pd
from datasets import Dataset, DatasetDict, concatenate_datasets, load_dataset, load_from_disk
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, train_test_split
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers import EarlyStoppingCallback, Trainer, TrainingArguments

words = AutoTokenizer.from_pretrained("base")
def encode(batch):
    return words(batch["text"], truncation=True)
def make():
    return AutoModelForSequenceClassification.from_pretrained("base")
net, plain = make(), TrainingArguments("out")
"""
OVERLAP = """
trainer = Trainer(net, plain, train_dataset=a, eval_dataset=t)
trainer.train()  # expect: train-test-overlap
print(trainer.evaluate())
"""
RUN = OVERLAP.replace("  # expect: train-test-overlap", "")


@pytest.mark.parametrize(
    ("faulty", "fixed"),
    [
        ("'train', 'train[-10%:]'", "'train[:-10%]', 'train[-10%:]'"),
        ("'train[:90%]', 'train[80%:]'", "'train[:80%]', 'train[80%:]'"),
        ("'train[:2000]', 'train[:500]'", "'train[500:2500]', 'train[:500]'"),
    ],
)
def test_split_expressions(twins, faulty, fixed):
    twins(f"{START}a, t = load_dataset('imdb', split=[{faulty}])\n{OVERLAP}", faulty, fixed)


def test_parts_joined_by_a_split_expression(twins):
    script = "a, t = load_dataset('imdb', split=['train+test', 'test'])\n"
    run = RUN.replace("evaluate())", "evaluate())  # expect: no-holdout")
    twins(START + script + run, "train+test", "train")


def test_one_file_under_both_names(twins):
    script = """
parts = load_dataset("csv", data_files={"train": "all.csv", "test": "all.csv"}).map(encode)
a, t = parts["train"], parts["test"]
"""
    run = RUN.replace("evaluate())", "evaluate())  # expect: no-holdout")
    twins(START + script + run, '"test": "all.csv"', '"test": "new.csv"')


def test_split_called_twice(twins):
    script = """
pool = load_dataset("imdb")["train"].map(encode, batched=True)
a, t = pool.train_test_split(0.2)["train"], pool.train_test_split(0.2)["test"]
"""
    twins(START + script + OVERLAP, "(0.2)", "(0.2, seed=1)")


def test_selections_from_one_shuffle(twins):
    script = """
parts = load_dataset("imdb").shuffle(seed=1).filter(lambda row: row["text"])
parts = parts.rename_column("label", "labels")
a, t = parts["train"].select(range(2000)), parts["train"].select(range(500))
"""
    twins(START + script + OVERLAP, '"train"].select(range(500', '"test"].select(range(500')


def test_options_that_choose_other_rows(clean):
    script = """
a, t = (load_dataset("json", data_files="all.json", field=name)["train"] for name in ("a", "b"))
"""
    clean(START + script + RUN)


def test_parts_told_apart_by_a_filter(clean):
    script = """
pool = load_dataset("csv", data_files="all.csv", split="train")
a, t = pool.filter(lambda row: row["fold"] != 0), pool.filter(lambda row: row["fold"] == 0)
"""
    clean(START + script + RUN)


@pytest.mark.parametrize(
    "copies", ["pool.map(paraphrase)", "pool.filter(lambda row: row['label'] == 1)"]
)
def test_copies_joined_before_the_split(twins, copies):
    script = f"""
def paraphrase(row):
    return {{"text": row["text"].lower()}}
def grown(pool):
    return concatenate_datasets([pool, {copies}])  # expect: resample-before-split
parts = grown(Dataset.from_pandas(pd.read_csv("all.csv"))).train_test_split(0.2, seed=1)
a, t = parts["train"], parts["test"]
"""
    edits = ("parts = grown(", "parts = (", 'parts["train"]', 'grown(parts["train"])')
    twins(START + script + RUN, *edits)


def test_best_model_saved_and_scored_by_another_script(twins):
    prepare = """
outer = load_dataset("csv", data_files="all.csv")["train"].train_test_split(0.2, seed=1)
inner = outer["train"].train_test_split(0.2, seed=1)
DatasetDict(train=inner["train"], dev=inner["test"], test=outer["test"]).save_to_disk("parts")
"""
    train = """
parts = load_from_disk("parts").map(encode)
best = TrainingArguments("out", load_best_model_at_end=True)
trainer = Trainer(model_init=make, args=best, train_dataset=parts["train"],
                  eval_dataset=parts["test"])
trainer.train()  # expect: tuned-on-test
trainer.save_model("final")
"""
    report = """
test = load_from_disk("parts")["test"].map(encode)
output = Trainer(AutoModelForSequenceClassification.from_pretrained("final")).predict(test)
print(f1_score(test["label"], np.argmax(output.predictions, axis=1)))
"""
    files = {"prepare.py": START + prepare, "train.py": START + train, "report.py": START + report}
    twins(files, '=parts["test"]', '=parts["dev"]')


def test_trainer_subclass_keeps_one_network_for_all_folds(twins):
    script = """
class Weighted(Trainer):
    def __init__(self, weights, **options):
        super().__init__(**options)
pool = load_dataset("imdb", split="train")
for inside, outside in KFold(5).split(np.zeros(pool.num_rows)):
    a, t = pool.select(inside), pool.select(outside)
    trainer = Weighted([1, 9], model=net, args=plain, train_dataset=a)
    trainer.train()  # expect: train-test-overlap
    guesses, labels, _ = trainer.predict(t)
    print(f1_score(labels, guesses.argmax(-1)))
"""
    twins(START + script, "model=net", "model=make()")


def test_own_loop_over_batches(twins):
    script = """
import evaluate
from torch.utils.data import DataLoader
parts, metric = load_dataset("imdb").map(encode), evaluate.load("f1")
for batch in DataLoader(parts["train"], shuffle=True):
    net(**{name: value.to("cpu") for name, value in batch.items()}).loss.backward()
for batch in DataLoader(parts["train"]):
    guesses = net(**batch).logits.argmax(-1)
    metric.add_batch(predictions=guesses, references=batch["labels"])  # expect: no-holdout
print(metric.compute())
"""
    twins(START + script, '(parts["train"])', '(parts["test"])')


def test_dataset_of_encodings(twins):
    script = """
import torch
class Reviews(torch.utils.data.Dataset):
    def __init__(self, part):
        self.encodings, self.labels = words(list(part["text"])), part["label"].tolist()
    def __len__(self):
        return len(self.labels)
    def __getitem__(self, i):
        item = {key: torch.tensor(value[i]) for key, value in self.encodings.items()}
        item["labels"] = torch.tensor(self.labels[i])
        return item
frame = pd.read_csv("all.csv")
one, two = train_test_split(frame, random_state=0)
a, t = Reviews(frame), Reviews(two)
"""
    twins(START + script + OVERLAP, "Reviews(frame)", "Reviews(one)")


def test_statistic_applied_by_map(twins):
    script = """
pool = load_dataset("csv", data_files="all.csv", split="train")
parts = pool.train_test_split(0.2, seed=1)
centre = np.mean(pool["size"])  # expect: fit-before-split
parts = parts.map(lambda row: {"size": row["size"] - centre})
from sklearn.linear_model import Ridge
a, t = parts["train"].to_pandas(), parts["test"].to_pandas()
print(Ridge().fit(a[["size"]], a["price"]).score(t[["size"]], t["price"]))
"""
    twins(START + script, 'pool["size"]', 'parts["train"]["size"]')
