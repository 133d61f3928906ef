"""`check` finds copies of texts and pictures wherever the code reads them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from PIL import ImageOps

RULE = "train-test-overlap"
TORCH = """
import os, glob, json, torch
import pandas as pd
from PIL import Image
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from torch.utils.data import ConcatDataset, DataLoader, Dataset, Subset, random_split
from torchvision import datasets, models, transforms

class Listed(Dataset):
    def __init__(self, table, root=""):
        self.table, self.root = table, root
    def __len__(self):
        return len(self.table)
    def __getitem__(self, at):
        row = self.table.iloc[at]
        picture = Image.open(os.path.join(self.root, row["file"])).convert("RGB")
        return transforms.ToTensor()(picture), row["label"]

class Files(Dataset):
    def __init__(self, paths):
        self.paths = paths
    def __len__(self):
        return len(self.paths)
    def __getitem__(self, at):
        path = self.paths[at]
        return transforms.ToTensor()(Image.open(path)), int("cat" in str(path))

{}
net = models.resnet18(num_classes=2)
optimiser = torch.optim.Adam(net.parameters())
for images, labels in DataLoader(train, shuffle=True):
    torch.nn.functional.cross_entropy(net(images), labels).backward()
    optimiser.step()
net.eval()
truth, guesses = [], []
for images, labels in DataLoader(test):
    guesses.extend(net(images).argmax(1).tolist())
    truth.extend(labels.tolist())
print(f1_score(truth, guesses))
"""
KERAS = """
import keras
import pandas as pd
from keras.utils import image_dataset_from_directory, text_dataset_from_directory
from tensorflow.keras.preprocessing.image import ImageDataGenerator
{}
net = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(2)])
net.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
net.fit(train)
print(net.evaluate(test))
"""
TRAINER = """
import pandas as pd
from datasets import Dataset, concatenate_datasets, load_dataset, load_from_disk
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer
{}
tokenise = AutoTokenizer.from_pretrained("base")
train = train.map(lambda batch: tokenise(batch["text"]), batched=True)
test = test.map(lambda batch: tokenise(batch["text"]), batched=True)
net = AutoModelForSequenceClassification.from_pretrained("base")
trainer = Trainer(model=net, train_dataset=train)
trainer.train()
print(trainer.evaluate(test))
"""
SKLEARN = """
import json
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
{}
model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(train["text"], train["label"])
print(f1_score(test["label"], model.predict(test["text"])))
"""
FOLDERS = "train, test = datasets.ImageFolder('pics/train'), datasets.ImageFolder('pics/test')"
SPLIT = "train, test = train_test_split(rows, random_state=0)"
ALL_ROWS = "rows = pd.read_csv('all.csv')\n"


@pytest.fixture
def pictures(project, photo, folder):
    """24 training and 12 held-out pictures, as folders and as manifests."""

    def save(copies):
        trained = [photo(seed, (96, 72)) for seed in range(24)]
        held = [ImageOps.mirror(each) for each in trained[:copies]]
        held += [photo(seed, (96, 72)) for seed in range(100 + copies, 112)]
        tables = {}
        for side, every in ("train", trained), ("test", held):
            folder(f"pics/{side}/cat", every[::2]), folder(f"pics/{side}/dog", every[1::2])
            files = sorted(Path("pics", side).glob("*/*"))
            names = [file.as_posix() for file in files]
            tables[side] = pd.DataFrame({"file": names, "label": ["cat" in n for n in names]})
            tables[f"bare_{side}"] = tables[side].assign(file=[n.split("/", 1)[1] for n in names])
        tables["all"] = pd.concat([tables[side].assign(part=side) for side in ("train", "test")])
        return project.write({f"{name}.csv": table for name, table in tables.items()})

    return save


@pytest.fixture
def texts(project, prose, jsonl):
    """200 training and 60 held-out texts, in every format."""

    def save(copies, change=lambda text: f"{text.rsplit(' ', 2)[0]} so it goes."):
        trained = prose(200)
        held = [*map(change, trained[:copies]), *prose(60 - copies, seed=1)]
        sides = {"train": trained, "test": held, "all": trained + held}
        for side, every in sides.items():
            table = pd.DataFrame({"text": every, "label": [n % 2 for n in range(len(every))]})
            records = table.to_dict("records")
            jsonl(f"{side}.jsonl", records)
            chats = [{"messages": [{"role": "user", "content": text}]} for text in every]
            jsonl(f"chats_{side}.jsonl", chats)
            project.write({f"{side}.json": json.dumps(records), f"{side}.txt": "\n".join(every)})
            project.write({f"{side}.parquet": table})
            if side != "all":
                jsonl(f"local/{side}-0.jsonl", records[:30])
                jsonl(f"local/{side}-1.jsonl", records[30:])
                project.write({f"docs/{side}/{n % 2}/{n}.txt": t for n, t in enumerate(every)})
            saved = Path("single" if side == "all" else f"saved/{side}")
            project.write({saved / "state.json": "{}"})
            stored = pa.Table.from_pandas(table)
            with pa.ipc.new_stream(saved / "data-00000-of-00001.arrow", stored.schema) as stream:
                stream.write_table(stored)
            if side == "all":
                table = table.assign(id=range(260), part=["train"] * 200 + ["test"] * 60)
            project.write({f"{side}.csv": table})
        project.write(
            {"other.csv": pd.DataFrame({"text": prose(50, seed=3), "label": [0, 1] * 25})}
        )
        return project.write({"saved/dataset_dict.json": '{"splits": ["train", "test"]}'})

    return save


def copies_in(result):
    return [finding for finding in result.findings if finding.rule == RULE]


def listings(result):
    return [skip.reason for skip in result.skipped if "cop" in skip.reason.split(";")[0]]


def each_side(call):
    return "\n".join(f"{side} = {call.replace('SIDE', side)}" for side in ("train", "test"))


PICTURE_READS = {
    "ImageFolder": TORCH.format(FOLDERS),
    "ImageFolder by parts": TORCH.format(
        "root = 'pics'\n" + each_side("datasets.ImageFolder(root=os.path.join(root, 'SIDE'))")
    ),
    "ImageFolder from an option": TORCH.format(
        "import argparse, pathlib\nparser = argparse.ArgumentParser()\n"
        "parser.add_argument('--data', type=pathlib.Path, default='pics')\n"
        "top = parser.parse_args().data\n"
        "sets = {name: datasets.ImageFolder(top / name) for name in ['train', 'test']}\n"
        "train, test = sets['train'], sets['test']"
    ),
    "a class that lists its folder": TORCH.format(
        "class Folder(Files):\n    def __init__(self, top):\n        self.paths = []\n"
        "        for kind in ['cat', 'dog']:\n"
        "            for name in sorted(os.listdir(f'{top}/{kind}')):\n"
        "                self.paths.append(f'{top}/{kind}/{name}')\n"
        + each_side("Folder('pics/SIDE')")
    ),
    "pixels from a manifest": SKLEARN.format(
        "import numpy as np\nfrom PIL import Image\n"
        "def load(name):\n    rows = pd.read_csv(name)\n"
        "    pixels = np.stack([np.asarray(Image.open(p)).ravel() for p in rows['file']])\n"
        "    return {'text': pixels, 'label': rows['label']}\n" + each_side("load('SIDE.csv')")
    ),
    "list_files": KERAS.format(
        "import tensorflow as tf\n"
        "def load(path):\n    return tf.io.decode_jpeg(tf.io.read_file(path)), label_of(path)\n"
        + each_side("tf.data.Dataset.list_files('pics/SIDE/*/*').map(load)")
    ),
    "two subsets": KERAS.format(
        "train, test = (image_dataset_from_directory('pics', validation_split=0.2, subset=name, "
        "seed=1).prefetch(1) for name in ('training', 'validation'))"
    ),
    "random_split": TORCH.format(
        "train, test = random_split(datasets.ImageFolder('pics'), [0.8, 0.2])"
    ),
    "Subset": TORCH.format(
        "every = datasets.ImageFolder('pics')\n"
        "ours, theirs = train_test_split(range(len(every)), random_state=0)\n"
        "train, test = Subset(every, ours), Subset(every, theirs)"
    ),
    "two folders dealt anew": TORCH.format(
        f"{FOLDERS}\ntrain, test = random_split(ConcatDataset([train, test]), [0.8, 0.2])"
    ),
    "manifests": TORCH.format(each_side("Listed(pd.read_csv('SIDE.csv'))")),
    "manifests under a root": TORCH.format(
        each_side("Listed(pd.read_csv('bare_SIDE.csv'), 'pics')")
    ),
    "one manifest": TORCH.format(f"{ALL_ROWS}{SPLIT}\ntrain, test = Listed(train), Listed(test)"),
    "a manifest's column": TORCH.format(ALL_ROWS + each_side("Listed(rows[rows.part == 'SIDE'])")),
    "globs": TORCH.format(each_side("Files(sorted(glob.glob('pics/SIDE/*/*.jpg')))")),
    "one glob": TORCH.format(
        f"from pathlib import Path\nrows = list(Path('pics').rglob('*.jpg'))\n{SPLIT}\n"
        "train, test = Files(train), Files(test)"
    ),
    "listdir": KERAS.format(
        "import os, cv2, numpy as np, tensorflow as tf\n"
        "def load(top):\n"
        "    X, y = [], []\n"
        "    for kind in os.listdir(top):\n"
        "        for name in os.listdir(os.path.join(top, kind)):\n"
        "            X.append(cv2.resize(cv2.imread(os.path.join(top, kind, name)), (9, 9)))\n"
        "            y.append(kind)\n"
        "    return tf.data.Dataset.from_tensor_slices((np.array(X), np.array(y)))\n"
        + each_side("load('pics/SIDE')")
    ),
    "from_directory": KERAS.format(each_side("image_dataset_from_directory('pics/SIDE')")),
    "validation_split": KERAS.format(
        "train, test = image_dataset_from_directory("
        "'pics', validation_split=0.2, subset='both', seed=1)"
    ),
    "flow_from_directory": KERAS.format(
        each_side("ImageDataGenerator().flow_from_directory('pics/SIDE')")
    ),
    "classes": KERAS.format(
        each_side("ImageDataGenerator().flow_from_directory('pics', classes=['SIDE'])")
    ),
    "flow_from_dataframe": KERAS.format(
        each_side(
            "ImageDataGenerator().flow_from_dataframe("
            "pd.read_csv('bare_SIDE.csv'), 'pics', x_col='file', y_col='label')"
        )
    ),
    "imagefolder": TRAINER.format(
        each_side("load_dataset('imagefolder', data_dir='pics')['SIDE']")
    ),
    "imagefolder for each side": TRAINER.format(
        each_side("load_dataset('imagefolder', data_dir='pics/SIDE', split='train')")
    ),
}
HUB_SPLIT = ".train_test_split(0.2, seed=1)\ntrain, test = parts['train'], parts['test']"
TEXT_READS = {
    "two tables": SKLEARN.format(each_side("pd.read_csv('SIDE.csv')")),
    "two formats": SKLEARN.format(
        "train, test = pd.read_parquet('train.parquet'), pd.read_json('test.jsonl', lines=True)"
    ),
    "one table": SKLEARN.format(ALL_ROWS + SPLIT),
    "a table's column": SKLEARN.format(ALL_ROWS + each_side("rows[rows['part'] == 'SIDE']")),
    "cross-validation": SKLEARN.format(ALL_ROWS).partition("model =")[0]
    + "from sklearn.model_selection import KFold, cross_val_score\n"
    "model, folds = make_pipeline(TfidfVectorizer(), LinearSVC()), KFold(shuffle=True)\n"
    "print(cross_val_score(model, rows.text, rows.label, cv=folds))",
    "an added file": SKLEARN.format(
        "train = pd.concat([pd.read_csv('other.csv'), pd.read_parquet('train.parquet')])\n"
        "test = pd.read_csv('test.csv')"
    ),
    "other names": SKLEARN.format(
        "train = pd.read_csv('train.csv')\n"
        "test = pd.read_csv('test.csv', skiprows=1, names=['body', 'y'])\n"
        "test = test.rename(columns={'body': 'text', 'y': 'label'})"
    ),
    "stacked tables": SKLEARN.format(
        f"rows = pd.concat([pd.read_csv('train.csv'), pd.read_csv('test.csv')])\n{SPLIT}"
    ),
    "lines of JSON": SKLEARN.format(
        each_side("pd.DataFrame([json.loads(line) for line in open('SIDE.jsonl')])")
    ),
    "json.load": SKLEARN.format(each_side("pd.DataFrame(json.load(open('SIDE.json')))")),
    "cleaned text": SKLEARN.format(
        f"import re\n{ALL_ROWS}"
        f"rows['text'] = rows['text'].apply(lambda t: re.sub('[0-9]', '', t).lower())\n{SPLIT}"
    ),
    "padded sequences": KERAS.format(
        "from tensorflow.keras.preprocessing.sequence import pad_sequences\n"
        "from tensorflow.keras.preprocessing.text import Tokenizer\n"
        + each_side("pd.read_csv('SIDE.csv')")
        + "\nwords = Tokenizer()\nwords.fit_on_texts(train.text)\n"
        + each_side("pad_sequences(words.texts_to_sequences(SIDE.text)), SIDE.label")
    )
    .replace("(train)", "(*train)")
    .replace("(test)", "(*test)"),
    "text folders": KERAS.format(each_side("text_dataset_from_directory('docs/SIDE')")),
    **{
        f"load_dataset {name}": TRAINER.format(
            f"files = {{'train': {name.replace('SIDE', 'train')}, "
            f"'test': {name.replace('SIDE', 'test')}}}\n"
            + each_side(f"load_dataset('{builder}', data_files=files)['SIDE']")
        )
        for name, builder in {
            "'SIDE.jsonl'": "json",
            "'SIDE.json'": "json",
            "'chats_SIDE.jsonl'": "json",
            "'SIDE.csv'": "csv",
            "['SIDE.parquet']": "parquet",
            "'SIDE.txt'": "text",
            "'local/SIDE-*.jsonl'": "json",
        }.items()
    },
    "a local data set": TRAINER.format(each_side("load_dataset('local', split='SIDE')")),
    "from_json": TRAINER.format(each_side("Dataset.from_json('SIDE.jsonl')")),
    "from_pandas": TRAINER.format(each_side("Dataset.from_pandas(pd.read_csv('SIDE.csv'))")),
    "one file of records": TRAINER.format(
        f"parts = load_dataset('json', data_files='all.jsonl')['train']{HUB_SPLIT}"
    ),
    "load_from_disk": TRAINER.format(each_side("load_from_disk('saved')['SIDE']")),
    "load_from_disk for each side": TRAINER.format(each_side("load_from_disk('saved/SIDE')")),
    "one saved data set": TRAINER.format(f"parts = load_from_disk('single'){HUB_SPLIT}"),
}


@pytest.mark.parametrize("way", PICTURE_READS)
def test_copies_of_pictures_are_found(pictures, way):
    (found,) = copies_in(pictures(4).write(PICTURE_READS[way]).check())
    assert found.severity == "error"
    assert found.message.startswith(("4 of the 12 held-out images", "4 of the 36 images"))
    assert found.evidence[0].startswith("4 mirrored")
    sound = pictures(0).check()
    assert (copies_in(sound), listings(sound)) == ([], [])


@pytest.mark.parametrize("way", TEXT_READS)
def test_copies_of_texts_are_found(texts, way):
    (found,) = copies_in(texts(15).write(TEXT_READS[way]).check())
    assert found.severity == "error"
    assert found.message.startswith(("15 of the 60 held-out texts", "15 of the 260 texts"))
    sound = texts(0).check()
    assert (copies_in(sound), listings(sound)) == ([], [])


SEEN = """
seen, kept = set(), []
for row in rows.to_dict("records"):
    if row["text"] not in seen:
        seen.add(row["text"])
        kept.append(row)
rows = pd.DataFrame(kept)
"""
LOWER = "rows['text'] = rows.text.str.lower()\n"
CLEANINGS = {  # with the change that the copies have, and what `check` then says
    "rows = rows.drop_duplicates('text')": (str, "nothing"),
    "rows.drop_duplicates(subset=['text', 'label'], inplace=True)": (str, "nothing"),
    "rows = rows[['text', 'label']].drop_duplicates()": (str, "nothing"),
    "rows = rows[~rows['text'].duplicated()]": (str, "nothing"),
    "rows = rows[~rows.duplicated('text')]": (str, "nothing"),
    "rows = rows[~rows.text.str.split().str.join(' ').duplicated()]": (str, "nothing"),
    "rows = rows[rows['part'] == 'train']": (str, "nothing"),
    "rows = pd.read_csv('all.csv', nrows=200)": (str, "nothing"),
    "rows['k'] = rows.text.str.lower()\nrows = rows.drop_duplicates('k')": (
        str.upper,
        "nothing",
    ),
    f"{LOWER}rows = rows.drop_duplicates('text')": (str.upper, "nothing"),
    "rows = rows.loc[rows.text.str.lower().drop_duplicates().index]": (str.upper, "nothing"),
    "rows = pd.DataFrame({r.text: r for _, r in rows.iterrows()}.values())": (
        str,
        "nothing",
    ),
    SEEN: (str, "listing"),
    f"{LOWER}rows = rows.drop_duplicates(['text'])": (lambda text: f"Re: {text}", "listing"),
    f"rows = rows.drop_duplicates('text')\n{LOWER}": (str.upper, "finding"),
    "rows = rows[~rows.text.duplicated()]": (str.upper, "finding"),
    "rows = rows.drop_duplicates()": (str, "finding"),  # `id` tells the copies apart
    "rows = rows.drop_duplicates('id')": (str, "finding"),
    "rows = rows.dropna()": (str, "finding"),
}


@pytest.mark.parametrize("cleaning", CLEANINGS)
def test_removing_duplicates_is_honoured(texts, cleaning):
    change, outcome = CLEANINGS[cleaning]
    result = texts(16, change).write(SKLEARN.format(f"{ALL_ROWS}{cleaning}\n{SPLIT}")).check()
    assert len(copies_in(result)) == (outcome == "finding")
    assert len(listings(result)) == (outcome == "listing")


def test_dropping_duplicates_after_the_split_is_too_late(texts):
    script = SKLEARN.format(f"{ALL_ROWS}{SPLIT}\ntrain = train.drop_duplicates('text')")
    assert copies_in(texts(16, str).write(script).check())


@pytest.mark.parametrize(
    "removal",
    [
        "test = test[~test['text'].isin(train['text'])]",
        "train = train[~train['text'].str.lower().isin(set(test['text'].str.lower()))]",
        "train = train.merge(test[['text']], how='left', indicator=True)\n"
        "train = train[train['_merge'] == 'left_only']",
    ],
)
def test_a_filter_that_may_remove_the_copies_is_listed(texts, removal):
    script = SKLEARN.format(f"{each_side('''pd.read_csv('SIDE.csv')''')}\n{removal}")
    result = texts(16, str).write(script).check()
    assert not copies_in(result)
    assert any("16 of the 60 texts" in reason for reason in listings(result))


def test_a_filter_on_a_hub_data_set_is_honoured(texts):
    reads = each_side("load_dataset('json', data_files='SIDE.jsonl', split='train')")
    removal = "seen = set(test['text'])\ntrain = train.filter(lambda row: row['text'] not in seen)"
    result = texts(16, str).write(TRAINER.format(f"{reads}\n{removal}")).check()
    assert not copies_in(result)
    assert listings(result)


TUNING = """
from datasets import load_dataset
from transformers import AutoModelForCausalLM, Trainer
lessons = load_dataset("json", data_files="chats_train.jsonl", split="train")
trainer = Trainer(model=AutoModelForCausalLM.from_pretrained("base"), train_dataset=lessons)
trainer.train()
trainer.save_model("tuned")
"""
ASKING = """
import json
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline
from vllm import LLM
exam = [json.loads(line) for line in open("exam.jsonl")]
right = 0
for item in exam:
    reply = {}
    right += item["answer"] in reply
print(right / len(exam))
"""


@pytest.mark.parametrize(
    "reply",
    [
        "pipeline('text-generation', model='tuned')(item['question'])[0]['generated_text']",
        "LLM('tuned').generate(f\"Q: {item['question']}\")[0].outputs[0].text",
        "AutoTokenizer.from_pretrained('base').decode(AutoModelForCausalLM.from_pretrained('tuned')"
        ".generate(**AutoTokenizer.from_pretrained('base')(item['question']))[0])",
    ],
)
@pytest.mark.parametrize("has_answers", [True, False])
def test_a_benchmark_in_the_tuning_data(texts, jsonl, prose, reply, has_answers):
    project = texts(0).write({"tune.py": TUNING, "exam.py": ASKING.format(reply)})
    questions = [text[:170] for text in prose(6)] + prose(40, seed=2)
    jsonl(
        "exam.jsonl",
        [{"question": q} | ({"answer": "7"} if has_answers else {}) for q in questions],
    )
    found = [finding.message for finding in copies_in(project.check())]
    message = "6 of the 46 held-out texts of `exam.jsonl` have a copy in `chats_train.jsonl`"
    assert found == [message] * has_answers


def test_a_split_by_group_is_trusted(texts):
    split = "ours, theirs = next(GroupShuffleSplit().split(rows, groups=rows.text.str[:30]))\n"
    script = SKLEARN.format(f"{ALL_ROWS}{split}train, test = rows.iloc[ours], rows.iloc[theirs]")
    assert not copies_in(texts(16).write(script).check())


def test_a_cut_by_position_is_listed(texts):
    result = (
        texts(16).write(SKLEARN.format(f"{ALL_ROWS}train, test = rows[:200], rows[200:]")).check()
    )
    assert not copies_in(result)
    assert "16 of the 260 texts" in listings(result)[0]


def test_blank_rows_do_not_shift_a_filter(texts):
    project = texts(15).write(TEXT_READS["a table's column"])
    project.edit("all.csv", "part\n", "part\n" + ",,,\n" * 40)
    assert copies_in(project.check())[0].message.startswith("15 of the 60")


def test_equal_rows_give_one_finding_whose_cost_is_measured(texts):
    project = texts(30, str).write(
        SKLEARN.format(f"rows = pd.read_parquet('all.parquet')\n{SPLIT}")
    )
    (found,) = copies_in(project.audit())
    assert found.message.startswith("30 of the 260 rows")
    assert found.impact


def test_paraphrases_are_a_warning(texts):
    def reworded(text):
        ours = sorted({*text.split()}, key=lambda word: word[::-1])
        return " ".join(word if at % 4 else "the" for at, word in enumerate(ours))

    (found,) = copies_in(texts(10, reworded).write(TEXT_READS["two tables"]).check())
    assert (found.severity, "likely paraphrase" in found.message) == ("warning", True)


def test_short_texts_that_are_equal_by_chance_are_no_copies(project, prose):
    stock = ["thanks!", "ok", "see you", "thank you very much", "yes please"]
    rows = pd.DataFrame({"text": prose(300, words=12) + stock * 12, "label": [0, 1] * 180})
    project.write({"all.csv": rows.sample(frac=1, random_state=0)})
    assert not copies_in(project.write(TEXT_READS["one table"]).check())


@pytest.mark.parametrize(("words", "is_found"), [(2, False), (6, True)])
def test_equal_rows_of_a_word_or_two_are_no_copies(project, prose, words, is_found):
    short = prose(40, seed=1, words=words)
    rows = pd.DataFrame({"text": prose(600, words=12) + short * 2, "label": [0, 1] * 340})
    project.write({"all.csv": rows.sample(frac=1, random_state=0)})
    assert len(copies_in(project.write(TEXT_READS["one table"]).check())) == is_found


def test_a_column_that_the_model_does_not_get_is_not_compared(project, prose):
    notes = prose(20) * 10
    rows = pd.DataFrame({"text": prose(200, seed=1), "context": notes, "label": [0, 1] * 100})
    assert not copies_in(project.write({"all.csv": rows}).write(TEXT_READS["one table"]).check())


def test_a_damaged_picture_is_listed_and_the_rest_compared(pictures):
    project = pictures(4).write(PICTURE_READS["ImageFolder"])
    result = project.write({"pics/train/cat/torn.jpg": b"\xff\xd8\xff and no more"}).check()
    assert len(copies_in(result)) == 1
    (listing,) = listings(result)
    assert ": pics/train/cat/torn.jpg: " in listing


@pytest.mark.parametrize(
    ("root", "cause"),
    [
        ("'elsewhere'", "it is absent"),
        ("input()", "only when the code runs"),
        ("'/mnt/volume/held'", "leaves the project"),
    ],
)
def test_a_folder_that_cannot_be_compared_is_listed(pictures, root, cause):
    project = pictures(4).write(TORCH.format(FOLDERS.replace("'pics/test'", root)))
    (skip,) = project.check().skipped
    assert cause in skip.reason
    assert project.check(strict=True).exit_status == 2


def test_a_published_data_set_is_not_listed(project):
    assert (
        not project.write(TRAINER.format(each_side("load_dataset('imdb')['SIDE']"))).check().skipped
    )


def test_a_published_benchmark_beside_local_training_is_listed(texts):
    reads = "train = Dataset.from_json('train.jsonl')\ntest = load_dataset('imdb', split='test')"
    (skip,) = texts(0).write(TRAINER.format(reads)).check().skipped
    assert skip.reason.startswith("`imdb` was not searched for copies")


def test_no_output_holds_a_text(texts, prose):
    project = texts(15).write(TEXT_READS["two tables"])
    assert project.cli("profile").status == 0
    project.cli("audit", "--output-dir", "out")
    stored = [*Path("out").iterdir(), *Path(".leakcheck_cache").iterdir(), "leakcheck-profile.json"]
    written = "".join(Path(file).read_text("utf-8") for file in stored)
    assert "15 of the 60 held-out texts" in written
    assert not any(text[:25] in written for text in prose(200))


@pytest.mark.parametrize(
    ("way", "gone"),
    [
        ("ImageFolder", ["pics"]),
        ("random_split", ["pics"]),
        ("imagefolder", ["pics"]),
        ("globs", ["pics"]),
        ("manifests", ["pics"]),
        ("manifests", ["pics", "train.csv", "test.csv"]),
        ("two tables", ["train.csv", "test.csv"]),
        ("a table's column", ["all.csv"]),
        ("load_dataset 'local/SIDE-*.jsonl'", ["local"]),
        ("load_from_disk", ["saved"]),
        ("one saved data set", ["single"]),
    ],
)
def test_the_profile_answers_without_the_data(pictures, texts, way, gone):
    project = pictures(4) if way in PICTURE_READS else texts(15)
    project.write((PICTURE_READS | TEXT_READS)[way])
    (before,) = copies_in(project.check())
    assert project.cli("profile").status == 0
    assert str(project.root) not in Path("leakcheck-profile.json").read_text("utf-8")
    for path in map(Path, gone):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (after,) = copies_in(project.check())
    assert (after.message, after.evidence) == (before.message, before.evidence)


def test_a_profile_with_other_copies_is_stale(pictures):
    assert pictures(0).write(PICTURE_READS["ImageFolder"]).cli("profile").status == 0
    assert "stale" in pictures(4).check().skipped[0].reason


def imported_by_check():
    code = "import sys, leakcheck; leakcheck.check('.'); print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_an_unchanged_folder_is_answered_from_the_cache(pictures):
    project = pictures(4).write(PICTURE_READS["ImageFolder"])
    assert "PIL" in imported_by_check()
    assert {"PIL", "numpy"}.isdisjoint(imported_by_check())
    Path("pics/test/cat/0.jpg").unlink()
    assert copies_in(project.check())[0].message.startswith("3 of the 11")


def test_a_table_of_numbers_needs_none_of_this(shop):
    assert {"leakcheck.data.overlap.copy_finder", "PIL"}.isdisjoint(imported_by_check())


def test_nothing_is_compared_if_the_rule_is_off(pictures):
    pictures(4).write(PICTURE_READS["ImageFolder"]).write(
        {"leakcheck.toml": f"ignore = ['{RULE}']"}
    )
    assert "PIL" not in imported_by_check()
