import pytest

START = """
import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from keras import layers
from keras.callbacks import EarlyStopping, ModelCheckpoint
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, train_test_split

def build(*first):
    net = keras.Sequential([*first, layers.Dense(1, activation="sigmoid")])
    net.compile("adam", "binary_crossentropy", metrics=["AUC"])
    return net

frame = pd.read_csv("hives.csv")
X, y = frame[["weight", "hum"]].to_numpy(), frame["swarmed"].to_numpy()
"""
SPLIT = (
    START
    + """
Xa, Xt, ya, yt = train_test_split(X, y, random_state=0)
Xf, Xv, yf, yv = train_test_split(Xa, ya, random_state=0)
net = build()
"""
)


def test_early_stopping_on_the_test_rows(twins):
    script = """
stop = [EarlyStopping(patience=3, restore_best_weights=True)]
net.fit(Xf, yf, validation_data=(Xt, yt), callbacks=stop)  # expect: tuned-on-test
print(f1_score(yt, (net.predict(Xt) > 0.5).astype(int)))
"""
    twins(SPLIT + script, "data=(Xt, yt)", "data=(Xv, yv)")


@pytest.mark.parametrize(
    "callback",
    ["EarlyStopping(monitor='loss')", "ModelCheckpoint('m.keras', save_best_only=True)"],
)
def test_callbacks_that_do_not_steer_the_scored_weights(clean, callback):
    fit = f"net.fit(Xf, yf, validation_data=(Xt, yt), callbacks=[{callback}])\n"
    clean(SPLIT + fit + "print(net.evaluate(Xt, yt))")


def test_best_checkpoint_scored_by_another_script(twins):
    train = """
keep = ModelCheckpoint("best.keras", monitor="val_auc", save_best_only=True)
net.fit(Xf, yf, validation_data=(Xt, yt), callbacks=[keep])  # expect: tuned-on-test
np.savez("test.npz", X=Xt, y=yt)
"""
    report = """
import keras
import numpy as np
test = np.load("test.npz")
print(keras.models.load_model("best.keras").evaluate(test["X"], test["y"]))
"""
    twins({"train.py": SPLIT + train, "report.py": report}, "data=(Xt, yt)", "data=(Xv, yv)")


def test_best_epoch_of_the_history_is_reported(twins):
    script = """
history = net.fit(Xf, yf, epochs=40, validation_data=(Xt, yt))
print("test AUC", max(history.history["val_auc"]))  # expect: tuned-on-test
"""
    twins(SPLIT + script, 'max(history.history["val_auc"])', 'history.history["val_auc"][-1]')


def test_width_chosen_by_the_history(twins):
    script = """
results = {}
for width in (8, 16):
    trial = build(layers.Dense(width)).fit(Xf, yf, validation_data=(Xt, yt))
    results[width] = trial.history["val_loss"][-1]
best = min(results, key=results.get)  # expect: tuned-on-test
final = keras.Sequential([layers.Dense(best), layers.Dense(1)])
final.fit(Xf, yf)
print(final.evaluate(Xt, yt))
"""
    twins(SPLIT + script, "data=(Xt, yt)", "data=(Xv, yv)")


@pytest.mark.parametrize(
    "network",
    [
        "net = build(norm)",
        "net = keras.Sequential()\nnet.add(norm)\nnet.add(layers.Dense(1))",
        "given = keras.Input((2,))\nnet = keras.Model(given, layers.Dense(1)(norm(given)))",
        "class Net(keras.Model):\n"
        "    def __init__(self, first):\n"
        "        self.first = first\n"
        "net = Net(norm)",
    ],
)
def test_layer_adapted_to_all_rows(twins, network):
    adapt = "norm = layers.Normalization()\nnorm.adapt(X)  # expect: fit-before-split\n"
    twins(
        f"{SPLIT}{adapt}{network}\nnet.fit(Xa, ya)\nprint(net.evaluate(Xt, yt))",
        "adapt(X)",
        "adapt(Xa)",
    )


def test_vocabulary_adapted_before_take_and_skip(twins):
    script = """
notes = tf.data.Dataset.from_tensor_slices((frame["note"], y))
words = layers.TextVectorization(max_tokens=500)
test, train = notes.take(100), notes.skip(100)
words.adapt(notes.map(lambda text, label: text))  # expect: fit-before-split
def encode(text, label):
    return words(text), label
net = build()
net.fit(train.batch(8).map(encode))
print(net.evaluate(test.batch(8).map(encode)))
"""
    twins(START + script, "adapt(notes", "adapt(train")


def test_tokenizer_fitted_again_on_the_test_texts(twins):
    script = """
from keras.preprocessing.sequence import pad_sequences
from keras.preprocessing.text import Tokenizer
train, test = train_test_split(frame, random_state=0)
def encode(texts, source):
    words = Tokenizer()
    words.fit_on_texts(source)  # expect: fit-on-test
    return pad_sequences(words.texts_to_sequences(texts), maxlen=20)
net = build()
net.fit(encode(train.note, train.note), train.swarmed)
print(net.evaluate(encode(test.note, test.note), test.swarmed))
"""
    twins(START + script, "test.note, test.note", "test.note, train.note")


def test_generator_statistics_from_all_images(twins):
    script = """
images = keras.preprocessing.image.ImageDataGenerator(featurewise_center=True)
images.fit(X)  # expect: fit-before-split
net.fit(images.flow(Xa, ya))
print(net.evaluate(images.flow(Xt, yt)))
"""
    twins(SPLIT + script, "fit(X)", "fit(Xa)")


@pytest.mark.parametrize(
    "copies",
    [
        "np.concatenate([X, np.flip(X, axis=2)])",
        "np.vstack([X, X + np.random.normal(0, 0.1, X.shape)])",
        "tf.concat([X, tf.image.flip_left_right(X)], axis=0).numpy()",
    ],
)
def test_augmented_copies_before_the_split(twins, copies):
    script = f"""
def doubled(X, y):
    return {copies}, np.concatenate([y, y])  # expect: resample-before-split
Xa, Xt, ya, yt = train_test_split(*doubled(X, y), random_state=0)
net = build()
net.fit(Xa, ya)
print(net.evaluate(Xt, yt))
"""
    twins(START + script, "*doubled(X, y)", "X, y", "fit(Xa, ya)", "fit(*doubled(Xa, ya))")


def test_oversampling_before_validation_split(twins):
    script = """
from imblearn.over_sampling import SMOTE
X, y = SMOTE().fit_resample(X, y)  # expect: resample-before-split
build().fit(X, y, validation_split=0.2)
"""
    twins(START + script, "X, y = SMOTE().fit_resample(X, y)", "")


DATASET = START + "rows = tf.data.Dataset.from_tensor_slices((X, y))\nnet = build()\n"


def test_take_without_skip(twins):
    script = """
size = int(0.2 * len(rows))
net.fit(rows.take(len(rows) - size).batch(8))  # expect: train-test-overlap
print(net.evaluate(rows.take(size).batch(8)))
"""
    twins(DATASET + script, "take(len(rows) - size)", "skip(size)")


def test_reshuffled_three_ways(twins):
    script = """
rows = rows.shuffle(1000).batch(8)
train, rest = rows.take(70), rows.skip(70)
net.fit(train, validation_data=rest.take(10))  # expect: train-test-overlap
print(net.evaluate(rest.skip(10)))
"""
    twins(DATASET + script, "(1000)", "(1000, reshuffle_each_iteration=False)")


@pytest.mark.parametrize(
    "sides",
    [
        "rows = rows.shuffle(1000).cache()\ntrain, test = rows.skip(99), rows.take(99)",
        "train, test = rows.skip(99).shuffle(500), rows.take(99).shuffle(99).take(50)",
        "train, test = keras.utils.split_dataset(rows, left_size=0.8, shuffle=True, seed=1)",
        "train, test = rows.shard(2, 0), rows.shard(2, 1)",
        "import tensorflow_datasets as tfds\n"
        "train, test = tfds.load('beans', split=['train[:80%]', 'train[80%:]'])",
    ],
)
def test_sound_dataset_splits(clean, sides):
    clean(f"{DATASET}{sides}\nnet.fit(train.batch(8))\nprint(net.evaluate(test.batch(8)))")


@pytest.mark.parametrize("copies", ["repeat(3)", "concatenate(rows.map(lambda x, y: (-x, y)))"])
def test_dataset_repeated_before_the_split(twins, copies):
    script = f"""
rows = rows.{copies}  # expect: resample-before-split
rows = rows.shuffle(999, reshuffle_each_iteration=False)
net.fit(rows.skip(100).batch(8))
print(net.evaluate(rows.take(100).repeat(2).batch(8)))
"""
    twins(DATASET + script, f"rows = rows.{copies}", "")


def test_label_left_in_the_dataset(twins):
    script = """
def to_dataset(part):
    part = part.copy()
    labels = part["swarmed"]
    return tf.data.Dataset.from_tensor_slices((part.values, labels)).batch(8)
train, test = train_test_split(frame, random_state=0)
net = build()
net.fit(to_dataset(train).map(lambda x, y: (x, y)))  # expect: label-in-features
print(net.evaluate(to_dataset(test)))
"""
    twins(START + script, 'part["swarmed"]', 'part.pop("swarmed")')


def test_named_inputs_ignore_the_other_columns(clean):
    script = """
given = {"weight": keras.Input((1,), name="weight")}
net = keras.Model(given, layers.Dense(1)(given["weight"]))
train, test = train_test_split(frame, random_state=0)
net.fit(tf.data.Dataset.from_tensor_slices((dict(train), train["swarmed"])))
print(net.evaluate(tf.data.Dataset.from_tensor_slices((dict(test), test["swarmed"]))))
"""
    clean(START + script)


def test_folder_subsets_with_different_seeds(twins):
    script = """
def part(subset, seed):
    return keras.utils.image_dataset_from_directory(
        "combs", validation_split=0.2, subset=subset, seed=seed
    )
net = build()
net.fit(part("training", 1))  # expect: train-test-overlap
print(net.evaluate(part("validation", 2)))
"""
    twins(START + script, '"validation", 2', '"validation", 1')


def test_folder_scored_as_it_was_trained(twins):
    script = """
images = keras.preprocessing.image.ImageDataGenerator(rescale=1 / 255)
net = build()
net.fit(images.flow_from_directory("combs/train"))
print(net.evaluate(images.flow_from_directory("combs/train", shuffle=False)))  # expect: no-holdout
"""
    twins(START + script, 'train", shuffle', 'test", shuffle')


def test_shuffled_folder_cut_by_take_and_skip(twins):
    script = """
photos = keras.utils.image_dataset_from_directory("combs", seed=1)
net = build()
net.fit(photos.skip(10))  # expect: train-test-overlap
print(net.evaluate(photos.take(10)))
"""
    twins(START + script, "seed=1", "shuffle=False")


def test_gradient_tape(twins):
    script = """
train = tf.data.Dataset.from_tensor_slices((Xa, ya)).shuffle(99).batch(8)
test = tf.data.Dataset.from_tensor_slices((Xt, yt)).batch(8)
loss_of, area = keras.losses.BinaryCrossentropy(), keras.metrics.AUC()
optimiser = keras.optimizers.Adam()
@tf.function
def step(x, y):
    with tf.GradientTape() as tape:
        loss = loss_of(y, net(x, training=True)) + sum(net.losses)
    optimiser.apply_gradients(zip(tape.gradient(loss, net.trainable_weights), net.weights))
for epoch in range(20):
    for x, y in train:
        step(x, y)
for x, y in train.unbatch().batch(64):
    area.update_state(y, net(x))  # expect: no-holdout
print(area.result())
"""
    twins(SPLIT + script, "train.unbatch()", "test.unbatch()")


@pytest.mark.parametrize(
    "renewal", ["net = keras.models.clone_model(net)", "net.set_weights(initial)"]
)
def test_weights_renewed_for_each_fold(twins, renewal):
    script = """
net = build()
initial = net.get_weights()
for a, b in KFold(5).split(X):
    keras.backend.clear_session()
    net.fit(X[a], y[a])  # expect: train-test-overlap
    print(net.evaluate(X[b], y[b]))
"""
    twins(START + script, "keras.backend.clear_session()", renewal)


def test_windows_dealt_at_random(twins):
    script = """
windows = keras.utils.timeseries_dataset_from_array(X[:-24], y[24:], 24)
train, test = keras.utils.split_dataset(  # expect: shuffled-time-split
    windows, 0.8, shuffle=True, seed=0
)
net = build()
net.fit(train)
print(net.evaluate(test))
"""
    twins(START + script, "shuffle=True", "shuffle=False")


def test_windows_of_two_ranges(clean):
    script = """
def windows(start, end):
    return keras.utils.timeseries_dataset_from_array(
        X, y, 24, shuffle=True, start_index=start, end_index=end
    )
net = build()
net.fit(windows(0, 800))
print(net.evaluate(windows(800, None)))
"""
    clean(START + script)


def test_batches_from_a_sequence_class(twins):
    script = """
class Batches(keras.utils.Sequence):
    def __init__(self, X, y, size=32):
        self.X, self.y, self.size = X, y, size
    def __len__(self):
        return len(self.X) // self.size
    def __getitem__(self, i):
        chosen = slice(i * self.size, (i + 1) * self.size)
        return self.X[chosen], self.y[chosen]
net.fit(Batches(X, y))  # expect: train-test-overlap
print(net.evaluate(Batches(Xt, yt)))
"""
    twins(SPLIT + script, "Batches(X, y)", "Batches(Xa, ya)")


def test_tuner_watches_the_test_rows(twins):
    script = """
import keras_tuner
tuner = keras_tuner.RandomSearch(lambda hp: build(), objective="val_loss")
tuner.search(Xf, yf, validation_data=(Xt, yt))  # expect: tuned-on-test
print(tuner.get_best_models(1)[0].evaluate(Xt, yt))
"""
    twins(SPLIT + script, "data=(Xt, yt)", "data=(Xv, yv)")


@pytest.mark.parametrize("inputs", ["X", "X + np.random.normal(size=X.shape)"])
def test_autoencoder_needs_no_holdout(expect, inputs):
    expect(f"{START}net = build()\nnet.fit({inputs}, X)\nprint(net.evaluate(X, X))")


@pytest.mark.parametrize(
    "aside",
    [
        "print(min(history.history['val_loss']))\nprint(net.evaluate(Xt, yt))",
        "print(net.evaluate(Xt, yt))\nprint(min(history.history['val_loss']))",
        "for x, y in rows.take(1):\n    print(f1_score(y, net.predict(x)))",
        "with tf.GradientTape() as tape:\n    loss = keras.losses.mse(yt, net(Xt))\n"
        "saliency = tape.gradient(loss, Xt)\nprint(net.evaluate(Xt, yt))",
    ],
)
def test_looks_that_steer_nothing(clean, aside):
    script = """
rows = tf.data.Dataset.from_tensor_slices((Xa, ya)).shuffle(99).batch(8)
history = net.fit(rows, validation_data=(Xt, yt))
"""
    clean(SPLIT + script + aside)


def test_trained_and_never_tested(expect):
    expect(START + "build().fit(X, y)  # expect: missing-split")


def test_label_among_named_inputs(twins):
    script = """
frame["loss"] = frame["weight"] * frame["swarmed"]
given = [keras.Input((1,), name="hum"), keras.Input((1,), name="loss")]
net = keras.Model(given, layers.Dense(1)(layers.Concatenate()(given)))
a, t = train_test_split(frame, random_state=0)
net.fit({"hum": a["hum"], "loss": a["loss"]}, a["swarmed"])  # expect: label-in-features
print(net.evaluate({"hum": t["hum"], "loss": t["loss"]}, t["swarmed"]))
"""
    twins(START + script, '* frame["swarmed"]', '* frame["hum"]')


def test_file_names_listed_in_a_new_order(twins):
    script = """
def load(path):
    return tf.io.decode_jpeg(tf.io.read_file(path)) / 255, tf.strings.split(path, "/")[-2] == "full"
photos = tf.data.Dataset.list_files("combs/*/*.jpg").map(load)
cut = int(0.8 * tf.data.experimental.cardinality(photos).numpy())
net = build()
net.fit(photos.take(cut).batch(8))  # expect: train-test-overlap
print(net.evaluate(photos.skip(cut).batch(8)))
"""
    twins(START + script, '.jpg")', '.jpg", shuffle=False)')


SESSION = (
    START
    + """
given, wanted = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
cost = tf.reduce_mean(tf.square(tf.layers.dense(given, 1) - wanted))
step = tf.train.AdamOptimizer().minimize(cost)
"""
)


@pytest.mark.parametrize("score", ["cost.eval(feed)", "session.run([cost], feed_dict=feed)"])
def test_session_fed_with_scaled_rows(twins, score):
    script = f"""
X = X / X.max()  # expect: fit-before-split
Xa, Xt, ya, yt = train_test_split(X, y, random_state=0)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for start in range(0, len(Xa), 32):
        feed = {{wanted: ya[start:start + 32], given: Xa[start:start + 32]}}
        _, logged = session.run([step, cost], feed)
    feed = {{given: Xt, wanted: yt}}
    print({score})
"""
    twins(SESSION + script, "X.max()", "255")


def test_session_kept_across_folds(twins):
    script = """
session = tf.InteractiveSession()
for a, b in KFold(5).split(X):
    print("fold")
    step.run({given: X[a], wanted: y[a]})  # expect: train-test-overlap
    print(cost.eval({given: X[b], wanted: y[b]}))
"""
    twins(SESSION + script, 'print("fold")', "tf.global_variables_initializer().run()")


def test_naming_the_better_of_two_finished_models_chooses_no_checkpoint(clean):
    script = """
net.fit(Xf, yf, epochs=40)
merits = {"network": f1_score(yt, net.predict(Xt) > 0.5), "rule": f1_score(yt, Xt[:, 0] > 3)}
print(max(merits.values()))
"""
    clean({"train.py": SPLIT + script})
