import pytest

HEAD = """\
import json, random
import numpy as np, openai
items = [json.loads(line) for line in open("items.jsonl")]
others = [json.loads(line) for line in open("others.jsonl")]
def send(messages):
    return openai.OpenAI().chat.completions.create(messages=messages).choices[0].message.content
def ask(prompt):
    return send([{"role": "user", "content": prompt}])
"""
SAMPLED = "shots = random.sample(items, 3)"
BY_NUMBER = "shots = [items[j] for j in random.sample(free, 3)]"
JOINED = """
    shown = "".join(f"Q: {shot['q']} A: {shot['a']}" for shot in shots)
    reply = ask(f"{shown} Q: {item['q']}")"""
ADDED = """
    text = "Answer briefly."
    for shot in shots:
        text += "Q: " + shot["q"] + " A: " + shot["a"]
    reply = ask(text + item["q"])"""
FORMATTED = """
    text = ""
    for shot in shots:
        text += "Q: {q} A: {a}".format(**shot)
    reply = ask("{} Q: {}".format(text, item["q"]).strip())"""
PERCENT = """
    parts = ["Q: %s A: %s" % (shot["q"], shot["a"]) for shot in shots]
    reply = ask("".join(parts) + item["q"])"""
CHAT = """
    chat = []
    for shot in shots:
        chat.append({"role": "user", "content": shot["q"]})
        chat.append(dict(role="assistant", content=shot["a"]))
    reply = send(chat + [{"role": "user", "content": item["q"]}])"""
SCORED = """
    print(reply.strip() == item["a"])"""
PROMPTS = [JOINED, ADDED, FORMATTED, PERCENT, CHAT]


@pytest.fixture
def raised(check):
    def run(draw=SAMPLED, prompt=JOINED, over="items", ending=SCORED):
        loop = f"for i, item in enumerate({over}):\n    {draw}{prompt}{ending}\n"
        return [found for found in check(HEAD + loop).findings if found.rule == "answer-in-prompt"]

    return run


def test_the_finding_is_at_the_draw_and_names_the_answer(raised):
    (found,) = raised()
    assert found.place.line == 10
    assert [step.place.line for step in found.trace] == [3, 10, 11, 12, 13]
    assert "`a`" in found.message


@pytest.mark.parametrize("prompt", PROMPTS)
def test_however_the_prompt_is_written(raised, prompt):
    assert raised(prompt=prompt)
    assert not raised("shots = random.sample(others, 3)", prompt)


@pytest.mark.parametrize(
    "draw",
    [
        "shots = items[:5]",
        "shots = items[-5:]",
        "shots = random.choices(items, k=3)",
        "shots = [random.choice(items)]",
        "shots = [items[j] for j in random.sample(range(len(items)), 3)]",
        "shots = random.sample([o for o in items if o['topic'] == item['topic']], 3)",
    ],
)
def test_a_draw_that_can_hit_the_item(raised, draw):
    assert raised(draw)


@pytest.mark.parametrize(
    "draw",
    [
        "shots = random.sample([o for o in items if o != item], 3)",
        "shots = random.sample([o for o in items if o['id'] != item['id']], 3)",
        "shots = random.sample(items[:i] + items[i + 1 :], 3)",
        "shots = items[i - 3 : i]",
        "shots = sorted(items, key=distance_from(item))[1:4]",
        "shots = random.choices(items, weights=chances(i), k=3)",
        f"free = list(range(len(items))); free.remove(i); {BY_NUMBER}",
        f"free = list(range(len(items))); del free[i]; {BY_NUMBER}",
        f"free = list(set(range(len(items))) - {{i}}); {BY_NUMBER}",
        f"free = np.delete(np.arange(len(items)), i); {BY_NUMBER}",
        f"free = np.setdiff1d(np.arange(len(items)), [i]); {BY_NUMBER}",
        "pool = list(items); pool.remove(item); shots = random.sample(pool, 3)",
        "shots = random.sample(list(filter(lambda o: o != item, items)), 3)",
        "shots = [items[(j + i + 1) % len(items)] for j in range(3)]",
        "shots = [items[j + (j >= i)] for j in random.sample(range(len(items) - 1), 3)]",
        "shots = [o for o in random.sample(items, 4) if o is not item][:3]",
        "shots = [items[j] for j in random.sample(range(len(items)), 3) if j != i]",
        f"{SAMPLED}\n    while item in shots:\n        {SAMPLED}",
        "shots = items[:5]\n    if item in shots:\n        continue",
        "shots = items[:5]\n    if i < 5:\n        continue",
    ],
)
def test_the_item_is_left_out(raised, draw):
    assert not raised(draw)


@pytest.mark.parametrize("prompt", [ADDED, FORMATTED, CHAT])
def test_the_item_is_skipped_as_the_examples_are_written(raised, prompt):
    skipping = "in shots:\n        if shot is item:\n            continue"
    assert not raised("shots = items[:5]", prompt.replace("in shots:", skipping))


def test_the_examples_are_not_scored(raised):
    assert not raised("shots = items[:5]", over="items[5:]")


def test_nothing_is_scored(raised):
    assert not raised(ending="\n    print(reply)")
