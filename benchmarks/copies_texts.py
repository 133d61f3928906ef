"""The sets of texts that `copies.py` scores."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

from copies_sources import Sources

Planted = dict[str, str]  # a held-out row number or file name, and how it was copied
Record = Callable[[str], dict[str, object]]
FORMS = (
    "Below is an instruction that describes a task. Write a response that appropriately completes "
    "the request.\n\n### Instruction:\n{}\n\n### Response:",
    "Read the following passage with care, and then say in one word what it is about. Passage: {} "
    "Do not explain your choice, and do not add anything else.",
    "{}\nThe text above came from one of our customers. Decide which team should see it first.",
)


def units(text: str) -> tuple[list[str], str]:
    """Words, or three characters at a time in a script without spaces, and what joins them."""
    if len(text) < 12 * len(text.split()):
        return text.split(), " "
    return re.findall("...?", text, re.DOTALL), ""


def by_unit(change: Callable[[list[str], Random], list[str]]) -> Callable[[str, Random], str]:
    return lambda text, r: units(text)[1].join(change(units(text)[0], r))


def mistyped(word: str, r: Random) -> str:
    at = r.randrange(len(word))
    return word[:at] + r.choice(word) + word[at + 1 :] if r.random() < 0.15 else word


CHANGES = {
    "identical": lambda text, _: text,
    "unpunctuated": lambda text, _: re.sub(r"[!-/:-@\u3001\u3002\uff0c]", "", text).title(),
    "marked up": lambda text, _: f"<p><b>Q:</b> {text}</p> <a href='/more'>Read more</a>",
    "renumbered": lambda text, r: re.sub(r"\d+", lambda _: str(r.randrange(500)), text),
    "mistyped": by_unit(lambda words, r: [mistyped(word, r) for word in words]),
    "words replaced": by_unit(lambda ws, r: [r.choice(ws) if r.random() < 0.1 else w for w in ws]),
    "cut short": by_unit(lambda words, _: words[: len(words) * 7 // 10]),
    "halves swapped": by_unit(lambda ws, _: ws[len(ws) // 2 :] + ws[: len(ws) // 2]),
}


def plain(text: str) -> dict[str, object]:
    return {"text": text}


def write(work: Path, training: list[dict[str, object]], held_out: list[dict[str, object]]) -> None:
    for name, records in ("train.jsonl", training), ("test.jsonl", held_out):
        (work / name).write_text("".join(json.dumps(record) + "\n" for record in records))


def plant(
    texts: list[str], work: Path, r: Random, record: Record = plain, held: Record | None = None
) -> Planted:
    """Texts of under 12 words are left out, since their copies could be chance."""
    texts = [text for text in dict.fromkeys(texts) if len(units(text)[0]) >= 12]
    r.shuffle(texts)
    cut = min(1000, len(texts) // 2)
    held_out, others = texts[:cut], texts[cut:]
    changes = CHANGES | {
        "contained": lambda text, r: "\n".join([*r.sample(others, 30), text, *r.sample(others, 30)])
    }
    training, planted = list(others), {}
    for turn, row in enumerate(r.sample(range(cut), min(270, cut // 2))):
        planted[str(row + 1)] = name = list(changes)[turn % len(changes)]
        training.insert(r.randrange(len(training)), changes[name](held_out[row], r))
    write(work, list(map(record, training)), list(map(held or record, held_out)))
    return planted


def tweets(sources: Sources, task: str = "sentiment") -> list[str]:
    return sources.read("tweeteval", f"datasets/{task}/test_text.txt").decode().split("\n")


def abstracts(sources: Sources) -> list[str]:
    return sources.field("fewclue", "datasets/csldcp/test.json", "content")


def questions(sources: Sources, side: str) -> list[str]:
    return sources.field("gsm8k", f"grade_school_math/data/{side}.jsonl", "question")


def paragraphs(sources: Sources, *languages: str) -> list[str]:
    files = (sources.json("xquad", f"xquad.{language}.json") for language in languages)
    return [p["context"] for file in files for each in file["data"] for p in each["paragraphs"]]


def code(sources: Sources, work: Path, r: Random) -> Planted:
    functions = sources.field("rephrased", "data/test/HumanEval.jsonl", "text")
    return plant(functions, work, r)


def chats(sources: Sources, work: Path, r: Random) -> Planted:
    answers = sources.field("gsm8k", "grade_school_math/data/test.jsonl", "answer")

    def chat(text: str) -> dict[str, object]:
        turns = {"system": FORMS[2][3:], "user": text, "assistant": r.choice(answers)}
        return {"messages": [{"role": role, "content": said} for role, said in turns.items()]}

    return plant(questions(sources, "train"), work, r, chat, lambda text: {"problem": text})


def instructions(sources: Sources, work: Path, r: Random) -> Planted:
    records = sources.json("codealpaca", "data/code_alpaca_2k.json")
    return plant([f"{each['instruction']} {each['input']}" for each in records], work, r)


def templated(
    texts: Callable[[Sources], list[str]], sources: Sources, work: Path, r: Random
) -> Planted:
    return plant(texts(sources), work, r, lambda text: {"prompt": r.choice(FORMS).format(text)})


def paraphrased(
    originals: list[str], rewritten: list[str], others: list[str], work: Path
) -> Planted:
    rows = [row for row in range(1, len(rewritten), 2) if rewritten[row].strip()]
    training = others + [rewritten[row] for row in rows]
    write(work, list(map(plain, training)), list(map(plain, originals)))
    return {str(row + 1): "paraphrased" for row in rows}


def paraphrased_sums(sources: Sources, work: Path, r: Random) -> Planted:
    rewritten = sources.field("rephrased", "data/rephrase/rephrase_gsm8k.jsonl", "text")
    rewritten = [text if row >= 600 else "" for row, text in enumerate(rewritten)]
    return paraphrased(questions(sources, "test"), rewritten, questions(sources, "train"), work)


def paraphrased_code(sources: Sources, work: Path, r: Random) -> Planted:
    originals = sources.field("rephrased", "data/test/HumanEval.jsonl", "text")
    rewritten = sources.field("rephrased", "data/rephrase/humaneval_python.jsonl", "text")
    others = [each["output"] for each in sources.json("codealpaca", "data/code_alpaca_2k.json")]
    return paraphrased(originals, rewritten, others, work)


def dialogue(sources: Sources, work: Path, r: Random) -> Planted:
    """Lines of a sitcom, split by episode. Those that are equal are so by chance."""
    sides = (sources.rows("meld", f"data/MELD/{side}_sent_emo.csv") for side in ("train", "test"))
    write(work, *([plain(row[1]) for row in rows[1:]] for rows in sides))
    return {}


def among(texts: Callable[[Sources], list[str]]) -> Callable[[Sources, Path, Random], Planted]:
    return lambda sources, work, r: plant(texts(sources), work, r)


SETS = {
    "tweets": among(tweets),
    "chinese": among(abstracts),
    "languages": among(
        lambda sources: paragraphs(sources, "ar", "el", "hi", "ru", "th", "tr", "vi")
    ),
    "code": code,
    "instructions": instructions,
    "chats": chats,
    "templated-tweets": partial(templated, partial(tweets, task="hate")),
    "templated-chinese": partial(templated, abstracts),
    "paraphrased-sums": paraphrased_sums,
    "paraphrased-code": paraphrased_code,
    "dialogue": dialogue,
    "chinese-apps": among(lambda s: s.field("fewclue", "datasets/iflytek/test.json", "sentence")),
    "more-tweets": among(partial(tweets, task="emoji")),
    "templated-languages": partial(templated, lambda s: paragraphs(s, "de", "es", "ro", "zh")),
}
