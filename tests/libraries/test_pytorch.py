import pytest

START = """
import copy
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, train_test_split
from torch import nn
from torch.utils.data import *
from torchvision import datasets, transforms

class Net(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.body = nn.Linear(2, width)
    def forward(self, x):
        return self.body(x)

def train(net, loader):
    optimiser = torch.optim.Adam(net.parameters())
    for x, y in loader:
        loss = nn.CrossEntropyLoss()(net(x.to("cpu")), y)
        loss.backward()  # FIT
        optimiser.step()

def test(net, loader):
    right = total = 0
    net.eval()
    with torch.no_grad():
        for x, y in loader:
            _, guess = torch.max(net(x).data, 1)
            right += (guess == y).sum().item()  # SCORE
            total += y.size(0)
    return 100 * right / total

frame = pd.read_csv("moths.csv")
X, y = torch.tensor(frame[["span", "mass"]].values), torch.tensor(frame["kind"].values)
data, net = TensorDataset(X, y), Net()
"""
OVERLAP = START.replace("# FIT", "# expect: train-test-overlap")
NO_HOLDOUT = START.replace("# SCORE", "# expect: no-holdout")
SPLIT = "a, v, t = (DataLoader(part) for part in random_split(data, [0.6, 0.2, 0.2]))\n"
RUN = "train(net, DataLoader(a))\nprint(test(net, DataLoader(t)))\n"


def test_loader_over_the_whole_dataset(twins):
    script = "a, t = random_split(data, [0.8, 0.2])\na = a.dataset\n"
    twins(OVERLAP + script + RUN, "a = a.dataset", "a.dataset.transform = None")


def test_two_random_splits(twins):
    script = """
def part(index):
    return random_split(datasets.ImageFolder("wings"), [0.8, 0.2])[index]
a, t = part(0), part(1)
"""
    seeded = "0.2], generator=torch.Generator().manual_seed(3))"
    twins(OVERLAP + script + RUN, "0.2])", seeded)


def test_indices_of_a_split_applied_to_another_copy(twins):
    script = """
a, t = random_split(datasets.ImageFolder("wings"), [0.8, 0.2])
t = Subset(datasets.ImageFolder("wings", transform=transforms.ToTensor()), t.indices)
a = datasets.ImageFolder("wings")
"""
    twins(OVERLAP + script + RUN, 'a = datasets.ImageFolder("wings")', "")


def test_samplers(twins):
    script = """
indices = list(range(len(data)))
np.random.shuffle(indices)
cut = int(np.floor(0.2 * len(data)))
train(net, DataLoader(data, 32, sampler=SubsetRandomSampler(indices)))
print(test(net, DataLoader(data, 32, sampler=SubsetRandomSampler(indices[:cut]))))
"""
    twins(OVERLAP + script, "Sampler(indices)", "Sampler(indices[cut:])")


@pytest.mark.parametrize(
    "renewal",
    [
        "net = Net()",
        "net.apply(lambda layer: layer.reset_parameters())",
        "net.load_state_dict(initial)",
        "[layer.reset_parameters() for layer in net.children()]",
        "net.body.reset_parameters()",
    ],
)
def test_weights_kept_across_folds(twins, renewal):
    script = """
initial = copy.deepcopy(net.state_dict())
for inside, outside in KFold(5).split(data):
    print("fold")
    train(net, DataLoader(Subset(data, inside)))
    print(test(net, DataLoader(data, sampler=SubsetRandomSampler(outside))))
"""
    twins(OVERLAP + script, 'print("fold")', renewal)


@pytest.mark.parametrize(
    ("training", "testing"),
    [
        ("MNIST('.', train=True)", "MNIST('.', False)"),
        ("CIFAR10(root='.')", "CIFAR10(root='.', train=False)"),
        ("EMNIST('.', 'letters')", "EMNIST('.', 'letters', train=False)"),
        ("SVHN('.', split='train')", "SVHN('.', split='test')"),
        ("VOCSegmentation('.', '2012', 'train')", "VOCSegmentation('.', '2012', 'val')"),
        ("CocoDetection('a', 'a.json')", "CocoDetection('b', 'b.json')"),
    ],
)
def test_published_parts(twins, training, testing):
    script = f"a = datasets.{training}\nt = datasets.{training}\n"
    twins(NO_HOLDOUT + script + RUN, f"t = datasets.{training}", f"t = datasets.{testing}")


@pytest.mark.parametrize("joined", ["ConcatDataset([plain, flipped])", "plain + flipped"])
def test_augmented_copy_joined_before_the_split(twins, joined):
    script = f"""
plain = datasets.ImageFolder("wings")
flipped = datasets.ImageFolder("wings", transform=transforms.RandomHorizontalFlip(1))
both = {joined}  # expect: resample-before-split
a, t = random_split(both, [0.8, 0.2])
"""
    twins(START + script + RUN, "split(both", "split(plain")


def test_dataset_scales_its_own_rows(twins):
    script = """
class Moths(Dataset):
    def __init__(self, part, reference):
        x = torch.tensor(part[["span", "mass"]].to_numpy())
        basis = torch.tensor(reference[["span", "mass"]].to_numpy())
        self.x = (x - basis.mean(dim=0)) / basis.std(dim=0)  # expect: fit-on-test
        self.y = part["kind"].to_numpy()
    def __len__(self):
        return len(self.y)
    def __getitem__(self, i):
        return self.x[i], self.y[i]
one, two = train_test_split(frame, random_state=0)
a, t = Moths(one, one), Moths(two, two)
"""
    twins(START + script + RUN, "two, two", "two, one")


def test_normalize_with_statistics_of_all_images(twins):
    script = """
raw = datasets.ImageFolder("wings", transforms.ToTensor())
def parts(images):
    return random_split(images, [0.8, 0.2], torch.Generator().manual_seed(0))
pixels = torch.stack([image for image, _ in raw])
mean, std = pixels.mean((0, 2, 3)), pixels.std((0, 2, 3))  # expect: fit-before-split
steps = transforms.Compose([transforms.ToTensor(), transforms.Normalize(mean, std)])
a, t = parts(datasets.ImageFolder("wings", transform=steps))
"""
    twins(START + script + RUN, "in raw]", "in parts(raw)[0]]")


def test_dataset_keeps_the_label_among_the_inputs(twins):
    script = """
class Moths(Dataset):
    def __init__(self, part):
        self.part = part.reset_index(drop=True)
    def __len__(self):
        return len(self.part)
    def __getitem__(self, i):
        row = self.part.iloc[i]
        return torch.tensor(row[["span", "kind"]].values), torch.tensor(row["kind"])
a, t = random_split(Moths(frame), [0.8, 0.2])
"""
    start = START.replace("# FIT", "# expect: label-in-features")
    twins(start + script + RUN, '"span", "kind"', '"span", "mass"')


def test_best_weights_copied_and_restored(twins):
    script = """
best, kept = 0, None
for epoch in range(30):
    train(net, a)
    score = test(net, t)
    if score > best:  # expect: tuned-on-test
        best, kept = score, {k: v.clone() for k, v in net.state_dict().items()}
net.load_state_dict(kept)
print(test(net, t))
"""
    twins(START + SPLIT + script, "score = test(net, t)", "score = test(net, v)")


def test_stopper_class(twins):
    script = """
class Stopper:
    def __init__(self):
        self.best, self.waited, self.stop = None, 0, False
    def __call__(self, score):
        if self.best is None or score > self.best:  # expect: tuned-on-test
            self.best, self.waited = score, 0
        else:
            self.waited += 1
            if self.waited >= 5:
                self.stop = True
stopper = Stopper()
for epoch in range(30):
    train(net, a)
    stopper(test(net, t))
    if stopper.stop:
        break
print(test(net, t))
"""
    twins(START + SPLIT + script, "stopper(test(net, t))", "stopper(test(net, v))")


def test_checkpoint_dictionary_read_by_another_script(twins):
    common = START + SPLIT.replace("0.2])", "0.2], torch.Generator().manual_seed(0))")
    train = """
from common import *
best = 0
for epoch in range(30):
    train(net, a)
    score = test(net, t)
    if score > best:  # expect: tuned-on-test
        best = score
        torch.save({"epoch": epoch, "weights": net.state_dict()}, "best.pt")
"""
    report = """
import torch
from common import Net, t, test
net = Net()
net.load_state_dict(torch.load("best.pt", map_location="cpu")["weights"])
print(test(net, t))
"""
    files = {"common.py": common, "train.py": train, "report.py": report}
    twins(files, "score = test(net, t)", "score = test(net, v)")


def test_phases_in_one_loop(clean):
    script = """
loaders = {name: DataLoader(datasets.ImageFolder(f"wings/{name}")) for name in ["train", "val"]}
for epoch in range(30):
    for phase in ["train", "val"]:
        net.train(phase == "train")
        for x, y in loaders[phase]:
            loss = F.cross_entropy(net(x), y)
            if phase == "train":
                loss.backward()
        print(phase, loss.item())
"""
    clean(START + script)


def test_batches_cut_by_a_permutation(twins):
    script = """
Xa, Xt, ya, yt = train_test_split(X, y, random_state=0)
for epoch in range(30):
    order = torch.randperm(Xa.size(0))
    for start in range(0, Xa.size(0), 32):
        batch = order[start:start + 32]
        F.cross_entropy(net(Xa[batch]), ya[batch]).backward()
print(test(net, [(Xa, ya)]))
"""
    twins(NO_HOLDOUT + script, "(Xa, ya)", "(Xt, yt)")


@pytest.mark.parametrize(
    "script",
    [
        "for x, _ in DataLoader(data):\n    F.mse_loss(net(x), x).backward()\n"
        "print(F.mse_loss(net(X), X))",
        "for x, _ in DataLoader(data):\n"
        "    F.binary_cross_entropy(net(x), torch.ones(len(x), 1)).backward()",
        "F.mse_loss(net(X + torch.randn_like(X)), X).backward()\nprint(F.mse_loss(net(X), X))",
    ],
)
def test_unsupervised_training_needs_no_holdout(expect, script):
    expect(START + script)


def test_rows_of_one_forward_pass_scored_apart(twins):
    script = """
inside, outside = train_test_split(np.arange(len(X)), random_state=0)
for epoch in range(30):
    out = net(X)
    F.cross_entropy(out, y).backward()  # expect: train-test-overlap
print(f1_score(y[outside], net(X).argmax(1)[outside]))
"""
    twins(START + script, "(out, y)", "(out[inside], y[inside])")


LIGHTNING = (
    START
    + """
import lightning as L
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint

class Sorter(L.LightningModule):
    def training_step(self, batch, index):
        x, y = batch
        return F.cross_entropy(self(x), y)
    def validation_step(self, batch, index):
        self.log("dev_loss", self.training_step(batch, index))

class Moths(L.LightningDataModule):
    def setup(self, stage=None):
        seeded = torch.Generator().manual_seed(0)
        self.a, self.v, self.t = random_split(data, [0.6, 0.2, 0.2], seeded)
    def train_dataloader(self):
        return DataLoader(self.a)
    def val_dataloader(self):
        return DataLoader(self.t, 64)
    def test_dataloader(self):
        return DataLoader(self.t)

sorter, moths = Sorter(), Moths()
keep = ModelCheckpoint(monitor="dev_loss")
"""
)


@pytest.mark.parametrize(
    ("callback", "final"),
    [
        ("EarlyStopping('dev_loss')", "trainer.test(sorter, datamodule=moths)"),
        ("keep", "trainer.test(sorter, moths, ckpt_path='best')"),
        ("keep", "trainer.test()"),
        ("keep", "trainer.test(Sorter.load_from_checkpoint(keep.best_model_path), moths)"),
    ],
)
def test_lightning_validates_on_the_test_rows(twins, callback, final):
    script = f"""
trainer = L.Trainer(callbacks=[{callback}])
trainer.fit(sorter, moths)  # expect: tuned-on-test
{final}
"""
    twins(LIGHTNING + script, "self.t, 64", "self.v, 64")


def test_lightning_tests_the_last_weights(clean):
    script = "trainer = L.Trainer(callbacks=[keep])\ntrainer.fit(sorter, moths)\n"
    clean(LIGHTNING + script + "trainer.test(sorter, moths)")


def test_lightning_sets_up_again_for_the_test(twins):
    script = """
trainer = L.Trainer()
trainer.fit(sorter, datamodule=moths)  # expect: train-test-overlap
trainer.test(sorter, datamodule=moths)
"""
    seeded = ", seeded)"
    twins(LIGHTNING.replace(seeded, ")") + script, "0.2, 0.2])", "0.2, 0.2]" + seeded)


@pytest.mark.parametrize(
    "final",
    [
        "net = Net(study.best_params['width'])",
        "net = nn.Sequential(nn.Linear(2, study.best_params['width']))",
        "torch.optim.SGD(net.parameters(), **study.best_params)",
    ],
)
def test_network_built_from_a_study(twins, final):
    script = f"""
import optuna
def objective(trial):
    candidate = Net(trial.suggest_int("width", 2, 9))
    train(candidate, a)
    return test(candidate, t)
study = optuna.create_study()
study.optimize(objective)  # expect: tuned-on-test
{final}
train(net, a)
print(test(net, t))
"""
    twins(START + SPLIT + script, "test(candidate, t)", "test(candidate, v)")


def test_permutation_split_by_sizes(twins):
    script = """
X = X / X.std(0)  # expect: fit-before-split
sides = torch.randperm(len(X)).split([800, len(X) - 800])
a, t = (TensorDataset(X[side], y[side]) for side in sides)
"""
    twins(START + script + RUN, "X.std(0)", "255")


def test_unfolded_series_dealt_at_random(twins):
    script = """
windows = torch.tensor(frame["count"].values).unfold(0, 25, 1)
data = TensorDataset(windows[:, :-1], windows[:, -1])
a, t = random_split(data, [0.8, 0.2])  # expect: shuffled-time-split
"""
    in_order = "Subset(data, range(800)), Subset(data, range(800, len(data)))"
    twins(START + script + RUN, "random_split(data, [0.8, 0.2])", in_order)


def test_examples_of_a_dataset_replaced(expect):
    script = """
a, t = datasets.MNIST("."), datasets.MNIST(".")
a.data, t.data = a.data[:50000], t.data[50000:]
"""
    expect(START + script + RUN)


def test_gradient_of_the_test_inputs_trains_nothing(clean):
    script = """
train(net, a)
net.eval()
for x, y in t:
    F.cross_entropy(net(x), y).backward()
    print(f1_score(y, net(x + 0.1 * x.grad.sign()).argmax(1)))
"""
    clean(START + SPLIT + script)


def test_own_method_calls_a_part_of_the_network(twins):
    script = """
class Grader(Net):
    def loss(self, batch):
        return F.cross_entropy(self.body(batch[0]), batch[1])
net = Grader()
for batch in a:
    net.loss(batch).backward()
print(test(net, a))
"""
    twins(NO_HOLDOUT + SPLIT + script, "print(test(net, a))", "print(test(net, t))")
