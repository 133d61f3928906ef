"""Write the synthetic tables of the renewals project. The same seed gives the same files."""

import csv
import math
import random
from datetime import date, timedelta
from pathlib import Path

SEED = 11
ACCOUNTS = 800
WEEKS = 12  # of visits on either side of the snapshot
PLAN_RISK = {"solo": 0.5, "team": 0.0, "business": -0.5}


def tables() -> dict[str, list[dict[str, object]]]:
    # Only `random()` is promised to give the same numbers in every version of Python.
    draw = random.Random(SEED).random
    accounts, visits = [], []
    for number in range(1, ACCOUNTS + 1):
        snapshot = date(2025, 4, 1) + timedelta(days=int(90 * draw()))
        plan, habit = list(PLAN_RISK)[int(3 * draw())], 0.45 + 0.45 * draw()
        cancelled = draw() < 1 / (1 + math.exp(4 * habit - 2.3 - PLAN_RISK[plan]))
        seats = 1 + int(20 * draw() * draw())
        accounts.append(
            {
                "account": number,
                "snapshot": snapshot,
                "plan": plan,
                "seats": seats,
                "cancelled": int(cancelled),
            }
        )
        for week in range(-WEEKS, WEEKS):
            # Those who cancel soon stay away, which no one could see on the day of the snapshot.
            if draw() < (habit / 5 if cancelled and week >= 0 else habit):
                day = snapshot + timedelta(weeks=week, days=1 + int(5 * draw()))
                visits.append({"account": number, "day": day, "minutes": 2 + int(50 * draw())})
    return {"accounts": accounts, "visits": sorted(visits, key=lambda visit: str(visit["day"]))}


def write(folder: Path) -> None:
    for name, rows in tables().items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)


if __name__ == "__main__":
    write(Path(__file__).parent / "renewals/data")
